-- One row per version of the CNN that train-cnn adopted. Earlier days are scored by the packaged one.
CREATE TABLE cnn_models (
    model VARCHAR NOT NULL, -- The version's name.
    scores_from DATE NOT NULL, -- The first day that it scores.
    held_out_loss DOUBLE NOT NULL, -- Its log loss on later days than it was trained on.
    previous_loss DOUBLE NOT NULL, -- The version before it, on the same windows.
    weights BLOB NOT NULL -- In the safetensors format.
);

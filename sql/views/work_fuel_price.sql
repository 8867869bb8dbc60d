-- One row: the price of fuel in fleet.toml.
CREATE OR REPLACE VIEW work.fuel_price AS
SELECT
    max(value) FILTER (WHERE key = 'fuel_price_per_t')::DOUBLE AS price, -- Of a tonne, or null where none is given.
    max(value) FILTER (WHERE key = 'currency') AS currency -- That of the costs. Null where no fuel price is given.
FROM work.job;

"""One small CNN for every cylinder of every ship.

A few filters run along each cylinder's steps, and their squared outputs are pooled. Pooled sums add, so
overlapping windows share one convolution. A head then weighs the cylinder's energy against its own
healthy energy and its siblings', and gives the log likelihood ratio for jitter.
"""

from collections.abc import Sequence
from importlib.resources import files

import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from watchkeeper.models.jitter.signal import TAPS, Scale

FILTERS, HIDDEN = 4, 32
MOST_ENERGY = 12
WANDER = 0.012  # of a healthy log energy, however long the window
FEATURES = 4 * FILTERS + 3


class JitterNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.filters = nn.Conv1d(2, FILTERS, TAPS, bias=False)
        # Each filter starts as a leaky sum, which undoes the differencing above some frequency.
        age = torch.arange(TAPS - 1, -1, -1)
        memories = torch.tensor([[TAPS, 6], [TAPS / 2, 6], [8, 3], [3, 3]])[..., None]
        start = (1 - age / memories).clamp(min=0).nan_to_num()
        self.filters.weight.data = start + 0.01 * torch.randn_like(start)
        self.head = nn.Sequential(
            nn.Linear(FEATURES, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, HIDDEN), nn.SiLU(), nn.Linear(HIDDEN, 1)
        )
        self.direct = nn.Linear(FEATURES, 1)

    def tuned_to(self, scales: Sequence[Scale]) -> JitterNet:
        """Start the first two filters as the best linear guess of one reading's own noise, from those around it.

        Gradients from a few thousand windows are too noisy to find these, but can refine them.
        """
        covariance = torch.cat([each.covariance for each in scales]).double().nanmean(0)
        for index, delay in enumerate((6, 2)):
            blip = torch.zeros(2 * TAPS, dtype=torch.float64)
            blip[TAPS - delay - 2], blip[TAPS - delay - 1] = 1, -1
            best = torch.linalg.solve(covariance + 1e-4 * torch.eye(2 * TAPS), blip)
            self.filters.weight.data[index] = (best / best.abs().max()).reshape(2, TAPS)
        return self

    def healthy_energy(self, scale: Scale) -> Tensor:
        weights = self.filters.weight.flatten(1)
        return torch.einsum("fa,cab,fb->cf", weights, scale.covariance.to(weights.dtype), weights).nan_to_num(1) + 1e-4

    def energy(self, steps: Tensor, scale: Scale) -> Tensor:
        """From (..., cylinder, step) to (..., cylinder, filter, step − TAPS + 1), where healthy is about 1.

        The cap keeps a few large values, as when a cylinder turns hot, from counting like many small ones.
        """
        inputs = scale.inputs(steps)
        outputs: Tensor = self.filters(inputs.reshape(-1, *inputs.shape[-2:])).reshape(*steps.shape[:-1], FILTERS, -1)
        return (outputs.square() / self.healthy_energy(scale)[..., None]).clamp(max=MOST_ENERGY)

    def excess(self, total: Tensor, count: Tensor, scale: Scale) -> tuple[Tensor, Tensor]:
        """The log of each energy over its healthy level, and the median of the same among the siblings."""
        known = (count > 0) & ~scale.step_c.isnan()
        own = (total / count.clamp(min=1)[..., None] + 1e-4).log()
        others = known[:, None, :] & ~torch.eye(own.shape[1], dtype=torch.bool, device=own.device)
        ranked = torch.where(others[..., None], own[:, None], torch.inf).sort(dim=2).values
        middle = ((others.sum(-1) - 1) // 2).clamp(min=0)[..., None, None].expand(-1, -1, 1, FILTERS)
        return own, ranked.gather(2, middle).squeeze(2).nan_to_num(posinf=0)

    def log_odds(self, total: Tensor, count: Tensor, scale: Scale, unrest: Tensor | float = 0.0) -> Tensor:
        """From summed energies (window, cylinder, filter) and their counts. NaN where the count is 0.

        White noise gives a log energy the variance 2 / count. `unrest` is what a healthy sensor adds to that.
        """
        own, siblings = self.excess(total, count, scale)
        known = (count > 0) & ~scale.step_c.isnan()
        sureness = (2 / count.clamp(min=1) + unrest)[..., None].rsqrt()
        sizes = torch.cat([own - siblings, siblings], dim=-1)
        noisiness = (scale.step_c / scale.spread_c.clamp(min=0.1)).nan_to_num(1).log().expand_as(count)
        # With no sibling to compare, rough weather looks like jitter, and the head must know when that is so.
        alone = (known.sum(-1, keepdim=True).clamp(min=1) ** -2.0).expand_as(count).to(count.dtype)
        context = torch.stack([sureness[..., 0].log() - 3, noisiness + 3, 3 * alone], dim=-1)
        features = torch.cat([4 * (sizes * sureness / 12).asinh(), (5 * sizes).asinh(), context], dim=-1)
        # Training sees too few healthy windows to learn odds of a million to one, so the head only
        # corrects those of a Gaussian test, which carry on where its examples end.
        # Jitter is white, so the shortest filter must see it too.
        excess = torch.minimum(sizes[..., :2].mean(-1), sizes[..., FILTERS - 1] + 1 / sureness[..., 0])
        sigmas = excess * (1.3 * sureness[..., 0] ** -2 + WANDER**2).rsqrt() * (1 - alone)
        learnt = 3 * (self.head(features) + self.direct(features))[..., 0]
        return torch.where(known, sigmas.relu().square() / 2 + learnt, torch.nan)

    def forward(self, steps: Tensor, scale: Scale) -> Tensor:
        """From whole windows (window, cylinder, TAPS − 1 + step) to log odds (window, cylinder)."""
        present = ~steps[..., TAPS - 1 :].isnan()
        total = (self.energy(steps, scale) * present[..., None, :]).sum(-1)
        return self.log_odds(total, present.sum(-1).to(total.dtype), scale)

    def to_bytes(self) -> bytes:
        return bytes(save({name: each.cpu().contiguous() for name, each in self.state_dict().items()}))

    @classmethod
    def from_bytes(cls, weights: bytes) -> JitterNet:
        network = cls()
        network.load_state_dict(load(weights))
        return network.eval()


def default_weights() -> bytes:
    return files(__package__).joinpath("default.safetensors").read_bytes()


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")

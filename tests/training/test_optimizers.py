import pytest
import torch

from findspot.training.optimizers import Muon


@pytest.mark.parametrize(("shape", "rank"), [((16, 8, 3, 3), 16), ((64, 8, 1, 1), 8), ((128, 128, 3, 3), 2)])
def test_muon_steps_along_the_gradient_with_its_singular_values_evened_out(shape, rank):
    random = torch.Generator().manual_seed(0)
    kernel = torch.zeros(shape, requires_grad=True)
    gradient = torch.randn(shape[0], rank, generator=random) @ torch.randn(
        rank, kernel[0].numel(), generator=random
    )
    kernel.grad = gradient.view(shape)
    Muon([kernel], 1, 0).step()
    left, values, right = torch.linalg.svd(gradient.double() / gradient.norm(), full_matrices=False)
    for _ in range(5):
        values = 3.4445 * values - 4.775 * values**3 + 2.0315 * values**5
    torch.testing.assert_close(
        -kernel.detach().flatten(1), (left * values @ right).float(), atol=2e-3, rtol=0
    )

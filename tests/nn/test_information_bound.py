import copy
import io
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

import infoflow as fl
from infoflow.nn import InformationBound
from infoflow.nn._losses.networks import Critic
from infoflow.nn._losses.resampling import nearest_donors, swap_at_random

KINDS = ["nwj", "dv", "infonce", "club"]
CONDITIONS = ["none", "continuous", "classes"]
ROWS = 256
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)


@pytest.fixture(autouse=True)
def _seeded():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def gaussian_information(rho):
    return -math.log1p(-(rho**2)) / 2


def pair(rho, n_rows=ROWS):
    x, noise = torch.randn(2, n_rows, 1)
    return x, rho * x + (1 - rho**2) ** 0.5 * noise


def fit(bound, draw, steps=200):
    optimiser = torch.optim.Adam(bound.parameters(), 1e-2, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        x, y, z = draw()
        optimiser.zero_grad()
        bound.critic_loss(x, y, given=z).backward()
        optimiser.step()
        schedule.step()
    return bound


def average(bound, draw, n_batches=20):
    batches = (draw() for _ in range(n_batches))
    return torch.stack([bound(x, y, given=z) for x, y, z in batches]).mean()


def case(condition, kind="nwj", n_rows=48, dtype=torch.float32):
    """A bound whose every weight matters, and a batch that asks for gradients."""
    bound = InformationBound(2, 1, given_dim=3 * (condition != "none"), bound=kind, hidden=(8, 8))
    for name, weight in bound.named_parameters():
        if name.endswith("direct"):
            torch.nn.init.normal_(weight, std=0.1)
    x, y, z = (torch.randn(n_rows, dim).to(dtype).requires_grad_() for dim in (2, 1, 3))
    z = {"none": None, "continuous": z, "classes": torch.arange(n_rows) % 3}[condition]
    return bound.to(dtype), x, y, z


def leaves(*tensors):
    return [tensor for tensor in tensors if tensor is not None and tensor.requires_grad]


def seeded(function, *arguments, **keywords):
    torch.manual_seed(1)
    return function(*arguments, **keywords)


class TestAgainstClosedForms:
    @pytest.fixture(scope="class")
    @classmethod
    def weights(cls):
        with torch.random.fork_rng():
            torch.manual_seed(0)
            return fit(InformationBound(1, 1), lambda: (*pair(0.7), None)).state_dict()

    @pytest.mark.parametrize("kind", KINDS)
    def test_value_and_gradient_on_a_gaussian_pair(self, weights, kind):
        bound, rho = InformationBound(1, 1, bound=kind), torch.tensor(0.7, requires_grad=True)
        bound.load_state_dict(weights)
        value = average(bound, lambda: (*pair(rho), None), 40)
        value.backward()
        # CLUB with the exact conditional is ρ²/(1 − ρ²).
        expected = 0.49 / 0.51 if kind == "club" else gaussian_information(0.7)
        assert value.item() == pytest.approx(expected, rel=0.12)
        assert rho.grad.item() == pytest.approx(0.7 / 0.51, rel=0.15)

    def test_infonce_stays_under_its_ceiling(self, weights):
        bound = InformationBound(1, 1, bound="infonce", k=1)
        bound.load_state_dict(weights)
        x = torch.randn(ROWS, 1)
        assert 0.2 < bound(x, x) <= math.log(2)

    def test_the_units_of_the_data_do_not_matter(self, weights):
        bound, (x, y) = InformationBound(1, 1), pair(0.7)
        bound.load_state_dict(weights)
        rescaled = seeded(bound, 1e-12 * x, 1e12 * y + 1e13)
        assert rescaled.item() == pytest.approx(seeded(bound, x, y).item(), abs=1e-4)

    def test_a_strong_common_cause_reaches_neither_value_nor_gradient(self):
        rho = 0.7
        strength, link = (torch.tensor(size, requires_grad=True) for size in (10.0, rho))

        def draw():
            z, (x, y) = torch.randn(ROWS, 5), pair(link)
            common = strength * z.sum(dim=1, keepdim=True) / math.sqrt(5)
            return x + common, y + common, z

        value = average(fit(InformationBound(1, 1, given_dim=5), draw, 250), draw)
        value.backward()
        assert value.item() == pytest.approx(gaussian_information(rho), abs=0.04)
        assert link.grad.item() == pytest.approx(rho / (1 - rho**2), abs=0.2)
        # In the log of the strength. The gradient of I(X;Y) is about 1.
        assert abs(10 * strength.grad.item()) < 0.06

    def test_the_gradient_reaches_the_conditions(self):
        """A clearer Z leaves less: with Y = X + noise and Z = Y + s·noise, I has a closed form."""
        s = torch.tensor(1.0, requires_grad=True)

        def draw():
            x, first, second = torch.randn(3, ROWS, 1)
            return x, x + first, x + first + s * second

        value = average(fit(InformationBound(1, 1, given_dim=1), draw), draw, 40)
        value.backward()
        assert value.item() == pytest.approx(math.log(2 / 1.5) / 2, abs=0.03)
        assert s.grad.item() == pytest.approx(1 / 2 - 1 / 3, abs=0.05)

    def test_a_link_whose_sign_depends_on_the_class(self):
        def draw():
            z, (x, y) = torch.randint(2, (ROWS,)), pair(0.7)
            return x + 5 * z[:, None], y * (2 * z[:, None] - 1), z

        value = average(fit(InformationBound(1, 1, given_dim=2), draw), draw)
        assert value.item() == pytest.approx(gaussian_information(0.7), abs=0.04)

    def test_class_indices_against_quadrature(self):
        def draw():
            labels = torch.randint(2, (ROWS,))
            return labels, 2.0 * labels + torch.randn(ROWS), None

        entropy, _ = integrate.quad(
            lambda y: special.entr(stats.norm.pdf(y, [0, 2]).mean()), -9, 11
        )
        value = average(fit(InformationBound(2, 1), draw), draw)
        assert value.item() == pytest.approx(entropy - stats.norm.entropy(), abs=0.03)


def test_one_optimiser_raises_one_information_and_lowers_another():
    """T mixes two inputs, of which the first should pass and the second should not."""
    angle = torch.nn.Parameter(torch.tensor(1.2))
    bounds = torch.nn.ModuleList(InformationBound(1, 1, hidden=(16,)) for _ in range(2))
    optimiser = torch.optim.Adam([angle, *bounds.parameters()], 2e-2, fused=True)
    for _ in range(200):
        first, second, noise = torch.randn(3, ROWS)
        t = angle.cos() * first + angle.sin() * second + 0.5 * noise
        wanted, unwanted = bounds[0].value_and_loss(t, first), bounds[1].value_and_loss(t, second)
        optimiser.zero_grad()
        (unwanted[0] - wanted[0] + wanted[1] + unwanted[1]).backward()
        optimiser.step()
    assert abs(angle.item()) < 0.1


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("has_classes", [False, True])
def test_a_critic_that_never_learns_cannot_be_fooled(has_classes, condition):
    """T may draw on a source whose spread, and not whose mean, depends on the nuisance."""
    angle = torch.nn.Parameter(torch.tensor(1.0))
    given_dim = {"none": 0, "continuous": 1, "classes": 2}[condition]
    bound = InformationBound(1, 1 + has_classes, given_dim=given_dim, hidden=(8,))
    optimiser = torch.optim.Adam([angle], 4e-2)
    for _ in range(60):
        clean, noise, s, z = torch.randn(4, ROWS)
        t = angle.cos() * clean + angle.sin() * noise * (0.1 + (s > 0))
        given = {"none": None, "continuous": z, "classes": (z > 0).long()}[condition]
        optimiser.zero_grad()
        bound(t, (s > 0).long() if has_classes else s, given=given).backward()
        optimiser.step()
    assert abs(angle.item()) < 0.5


def test_raising_follows_the_gradient_of_the_value_itself():
    bound, x, y, _ = case("none", dtype=torch.float64)
    (found,) = torch.autograd.grad(-seeded(bound, x, y), x)
    step = 1e-7 * torch.randn_like(x)
    change = seeded(bound, x - step, y) - seeded(bound, x + step, y)
    assert (found * step).sum().item() == pytest.approx(change.item() / 2, rel=1e-4)


@pytest.mark.parametrize("condition", CONDITIONS)
class TestAsATorchModule:
    @pytest.mark.parametrize("kind", KINDS)
    def test_the_two_gradients_are_apart(self, condition, kind):
        bound, x, y, z = case(condition, kind)
        bound(x, y, given=z).backward()
        assert all(tensor.grad is None for tensor in bound.parameters())
        assert all(tensor.grad.abs().sum() > 0 for tensor in leaves(x, y, z))
        bound, x, y, z = case(condition, kind)
        bound.critic_loss(x, y, given=z).backward()
        assert all(tensor.grad is not None for tensor in bound.parameters())
        assert all(tensor.grad is None for tensor in leaves(x, y, z))

    def test_one_call_equals_two(self, condition):
        bound, x, y, z = case(condition, dtype=torch.float64)
        bound.critic_loss(x, y, given=z)
        bound.eval()
        wanted = [*leaves(x, y, z), *bound.parameters()]
        apart = seeded(bound, x, y, given=z), seeded(bound.critic_loss, x, y, given=z)
        together = seeded(bound.value_and_loss, x, y, given=z)
        torch.testing.assert_close(together, apart)
        found, expected = (torch.autograd.grad(b - 3 * a, wanted) for a, b in (together, apart))
        torch.testing.assert_close(found, expected)

    def test_state_dict_and_the_global_generator(self, condition):
        bound, x, y, z = case(condition)
        fit(bound, lambda: (x, y, 5 * z + 2 if condition == "continuous" else z), 3)
        torch.save(bound.state_dict(), file := io.BytesIO())
        other = case(condition)[0]
        other.load_state_dict(torch.load(io.BytesIO(file.getvalue())))
        assert seeded(other, x, y, given=z) == seeded(bound, x, y, given=z)
        if condition == "none":
            assert bound(x, y) != bound(x, y)

    def test_evaluation_changes_nothing(self, condition):
        bound, x, y, z = case(condition)
        before = copy.deepcopy((bound.state_dict(), x, y))
        bound(x, y, given=z)
        with torch.no_grad():
            bound.critic_loss(x, y, given=z)
        bound.eval().value_and_loss(x, y, given=z)
        torch.testing.assert_close((bound.state_dict(), x, y), before, rtol=0, atol=0)

    @pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.float16])
    def test_dtypes(self, condition, dtype):
        bound, x, y, z = case(condition, dtype=dtype)
        value, loss = seeded(bound.value_and_loss, x, y, given=z)
        (value + loss + bound.critic_loss(x, y, given=z)).backward()
        assert value.dtype == loss.dtype == dtype
        assert all(
            tensor.grad.isfinite().all() for tensor in [*leaves(x, y, z), *bound.parameters()]
        )

    def test_autocast_does_not_round_the_bound(self, condition):
        bound, x, y, z = case(condition)
        x = x.detach().bfloat16().requires_grad_()
        with torch.autocast("cpu"):
            value, loss = seeded(copy.deepcopy(bound).value_and_loss, x, y, given=z)
        (value + loss).backward()
        assert (value, loss) == seeded(bound.value_and_loss, x.float(), y, given=z)
        assert x.grad.isfinite().all()

    def test_no_tensor_is_made_on_the_default_device(self, condition):
        bound, x, y, z = case(condition, "infonce")
        with torch.device("meta"):
            total = sum(bound.value_and_loss(x, y, given=z)) + bound.critic_loss(x, y, given=z)
        assert total.isfinite()

    @pytest.mark.parametrize("kind", KINDS)
    @pytest.mark.parametrize("n_rows", [2, 7])
    def test_constant_columns_and_tiny_batches_stay_finite(self, condition, kind, n_rows):
        bound, x, y, z = case(condition, kind, n_rows)
        with torch.no_grad():
            for tensor in leaves(x, z):
                tensor[:, 0] = 0.1
        total = bound.critic_loss(x, y, given=z) + bound(x, y, given=z)
        total.backward()
        assert total.isfinite()
        assert all(
            tensor.grad.isfinite().all() for tensor in [*leaves(x, y, z), *bound.parameters()]
        )


@pytest.mark.parametrize("condition", ["none", "continuous"])
def test_a_step_compiles_as_one_graph(condition):
    bound, x, y, z = case(condition)
    twin = copy.deepcopy(bound)

    def step(module):
        value, loss = module.value_and_loss(x, y, given=z)
        return loss - value + module(x, y, given=z)

    found = seeded(torch.compile(step, fullgraph=True, backend="eager"), bound)
    expected = seeded(step, twin)
    torch.testing.assert_close(
        (found, torch.autograd.grad(found, [x, *bound.parameters()]), bound.state_dict()),
        (expected, torch.autograd.grad(expected, [x, *twin.parameters()]), twin.state_dict()),
    )


@pytest.mark.parametrize("kind", KINDS)
def test_rows_alone_in_their_classes_add_nothing(kind):
    bound, x, y, z = case("classes", kind, n_rows=3)
    value = bound(x, y, given=z)
    value.backward()
    assert value == 0
    assert not x.grad.any()


def test_a_batch_that_overflowed_does_not_spoil_later_ones():
    bound, x, y, z = case("continuous")
    bound.critic_loss(x, y, given=z)
    bound.critic_loss(x, y, given=z * torch.inf)
    assert bound(x, y, given=z).isfinite()


@quick
@given(st.lists(st.integers(1, 6), min_size=1, max_size=4), st.integers(1, 9))
def test_backpropagation_by_hand_equals_autograd(hidden, n_live):
    critic = Critic((3, *hidden, 1)).double()
    torch.nn.init.normal_(critic.direct)
    rows, weights = torch.randn(9, 3).double().requires_grad_(), list(critic.parameters())
    first, second = torch.randn(2, 9, 1).double()
    scores, (frozen, live) = critic(rows), critic.frozen_and_live(rows, n_live)
    found = torch.autograd.grad([frozen, live], [rows, *weights], [first, second[:n_live]])
    expected = torch.autograd.grad(scores, rows, first, retain_graph=True)
    expected += torch.autograd.grad(scores[:n_live], weights, second[:n_live])
    torch.testing.assert_close((frozen, live, found), (scores, scores[:n_live], expected))


@quick
@given(st.integers(2, 30), st.data())
def test_random_swaps_never_repeat_a_pair(n_rows, data):
    k = data.draw(st.integers(1, n_rows - 1))
    inputs = swap_at_random(torch.arange(float(n_rows))[:, None].expand(-1, 2), 1, k).inputs
    assert (inputs[0, :, 0] == inputs[0, :, 1]).all()
    assert len(inputs.flatten(0, 1).unique(dim=0)) == (k + 1) * n_rows


@quick
@given(st.sampled_from([6, 40, 700]), st.integers(1, 5), st.integers(1, 9))
def test_donors_are_the_nearest_classmates(n_rows, k, n_classes):
    points, labels = torch.randn(n_rows, 2).double(), torch.randint(n_classes, (n_rows, 1))
    donors, counts = nearest_donors(points, labels, k)
    squares = torch.cdist(points, points).square().fill_diagonal_(torch.inf)
    squares[labels != labels.T] = torch.inf
    nearest = squares.sort(dim=1).values[:, :k]
    exists = nearest.isfinite()
    assert (counts == exists.sum(dim=1)).all()
    found = squares.gather(1, donors.T)
    torch.testing.assert_close(found[exists], nearest[exists], atol=2e-4, rtol=0)
    assert found[counts > 0].isfinite().all()


ONE, TWO = torch.zeros(8, 1), torch.zeros(8, 2)


@pytest.mark.parametrize(
    ("options", "x", "y", "z", "message"),
    [
        ({}, ONE, ONE, None, "x has 1 columns, but x_dim is 2"),
        ({}, TWO, ONE[:7], None, "y has 7 rows, but x has 8"),
        ({}, TWO.numpy(), ONE, None, "x must be a torch tensor"),
        ({}, TWO[:0], ONE[:0], None, "x must have a row for each sample"),
        ({}, TWO.cfloat(), ONE, None, "x is complex"),
        ({}, TWO[:1], ONE[:1], None, "the batch is too small"),
        ({"k": 8}, TWO, ONE, None, "paired with 8 of the others, and it has only 8"),
        ({}, TWO, ONE, ONE, "given_dim is 0"),
        ({}, TWO.to("meta"), ONE.to("meta"), None, "but the bound is on cpu"),
        ({"given_dim": 2}, TWO, ONE, None, "given is missing"),
        ({"given_dim": 2}, TWO, ONE, TWO[:3], "given has 3 rows"),
        ({"given_dim": 2}, TWO, ONE, torch.arange(8), "class indices from 0 to 7"),
        ({"bound": "mine"}, TWO, ONE, None, "bound must be one of"),
        ({"k": 0}, TWO, ONE, None, "k must be"),
        ({"hidden": 64}, TWO, ONE, None, "hidden must list"),
    ],
)
def test_bad_input_names_its_cause(options, x, y, z, message):
    for method in ("forward", "critic_loss", "value_and_loss"):
        with pytest.raises(fl.InputError, match=message):
            getattr(InformationBound(2, 1, **options), method)(x, y, given=z)

import copy

import numpy as np
import pytest
import torch
from timm.layers import BatchNormAct2d
from torch import nn

from dnt_core import DNT, InputError
from dnt_core.fusion.accelerators.cpu_layers import install_cpu_kernels, run_lstm
from dnt_core.fusion.augment import augment_image, erase_rectangle, make_test_view, warp_image
from dnt_core.fusion.inference import measure_step_influence
from dnt_core.fusion.network import build_pooling_matrix
from dnt_core.study.papers import count_parameters


def compute_gradients(output, *inputs):
    weights = (
        torch.randn(output.shape, generator=torch.Generator().manual_seed(0)).bfloat16().float()
    )
    return output, *torch.autograd.grad((output * weights).sum(), inputs)


@pytest.mark.parametrize(("height", "width", "grid"), [(7, 7, 4), (7, 7, 3), (4, 6, 4)])
def test_pooling_matrix_equals_upsampling_and_averaging(height, width, grid):
    features = torch.randn(2, 5, height, width)
    large, side = nn.Upsample((48, 48), mode="bilinear")(features), 48 // grid
    corners = range(0, 48, side)
    patches = [
        large[..., y : y + side, x : x + side].mean((2, 3)) for y in corners for x in corners
    ]
    ours = build_pooling_matrix(height, width, grid) @ features.flatten(2).transpose(1, 2)
    torch.testing.assert_close(ours, torch.stack(patches, dim=1))


def test_cpu_lstm_matches_torch_outputs_and_gradients():
    torch.manual_seed(0)
    lstm, sequence = nn.LSTM(6, 5, batch_first=True), torch.randn(3, 9, 6, requires_grad=True)
    inputs = sequence, *lstm.parameters()
    expected = compute_gradients(lstm(sequence)[0], *inputs)
    torch.testing.assert_close(compute_gradients(run_lstm(lstm, sequence), *inputs), expected)


@pytest.mark.parametrize("size", [7, 8])
def test_depthwise_kernel_matches_torch(size):
    torch.manual_seed(0)
    stock = nn.Conv2d(4, 4, 3, 2, 1, groups=4, bias=False)
    ours, images = copy.deepcopy(stock), torch.randn(2, 4, size, size + 1, requires_grad=True)
    install_cpu_kernels(ours)
    assert "Strided" in ours(images).grad_fn.name()
    torch.testing.assert_close(
        *(compute_gradients(m(images), images, m.weight) for m in (ours, stock))
    )


@pytest.mark.parametrize("activation", [nn.ReLU, nn.ReLU6, nn.Identity])
@pytest.mark.parametrize("shape", [(3, 5, 7, 7), (4, 96, 16, 16), (2, 1280, 1, 1)])
def test_fused_batch_norm_matches_torch_within_bfloat16_rounding(activation, shape):
    torch.manual_seed(0)
    stock = BatchNormAct2d(shape[1], act_layer=activation)
    nn.init.normal_(stock.weight, 2)
    nn.init.normal_(stock.bias)
    ours, images = copy.deepcopy(stock), (3 * torch.randn(shape) + 20).bfloat16().requires_grad_()
    install_cpu_kernels(ours)
    output = ours(images)
    assert "Fused" in output.grad_fn.name()
    found = (
        *compute_gradients(output, images, ours.weight, ours.bias),
        ours.running_mean,
        ours.running_var,
    )
    reference = compute_gradients(stock(images.float()), images, stock.weight, stock.bias)
    for value, expected in zip(
        found, (*reference, stock.running_mean, stock.running_var), strict=True
    ):
        assert (value.float() - expected).norm() < 0.01 * expected.norm()


def test_parameter_counts_match_table_3():
    assert count_parameters("dnt-table3").counted.round(1).tolist() == [15.8, 36.5, 30.8, 12.1]


def test_global_step_is_the_mean_of_the_upsampled_map():
    network = DNT("test_resnet", 2, hidden=4, pretrained=False, append_global=True)
    features = torch.randn(2, 5, 7, 7)
    sequence = network.pool_patches(features)
    assert sequence.shape == (2, 17, 5)
    expected = nn.Upsample(48, mode="bilinear")(features).mean(dim=(2, 3))
    torch.testing.assert_close(sequence[:, -1], expected)


def test_keras_initialisation_and_head():
    options = {"head_order": "dropout-norm", "norm_epsilon": 1e-3, "initialisation": "keras"}
    network = DNT("test_resnet", 6, hidden=32, pretrained=False, texture_size=0, **options)
    lstm, (dropout, norm, linear) = network.lstm, network.head
    assert (dropout.p, norm.eps) == (0.2, 1e-3)
    torch.testing.assert_close(lstm.weight_hh_l0.T @ lstm.weight_hh_l0, torch.eye(32))
    assert (lstm.bias_ih_l0 + lstm.bias_hh_l0).tolist() == [0] * 32 + [1] * 32 + [0] * 64
    for weight in (lstm.weight_ih_l0, linear.weight):
        glorot_limit = (6 / sum(weight.shape)) ** 0.5
        assert 0.9 * glorot_limit < weight.abs().max() <= glorot_limit
    assert not linear.bias.any()


def test_step_influence_is_zero_for_inputs_that_the_readout_ignores():
    class FirstStepDNT(DNT):
        def encode_sequence(self, sequence):
            return super().encode_sequence(100 * sequence[:, :1])

    torch.manual_seed(0)
    network = FirstStepDNT("test_resnet", 3, 2, 8, pretrained=False, texture_size=0)
    views = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3), dtype=np.uint8)
    views[:2] //= 4
    first, *others = measure_step_influence(network, [(views, np.empty((4, 0), np.float32))])
    assert first > 0.1
    assert not any(others)


def test_accelerator_switch_leaves_the_stock_layers(monkeypatch):
    def count_patched_layers():
        network = DNT("mobilenetv2", 2, hidden=4, pretrained=False)
        return sum("forward" in vars(layer) for layer in network.modules())

    assert count_patched_layers() > 50
    monkeypatch.setenv("DNT_ACCELERATORS", "0")
    assert count_patched_layers() == 0


def test_mirroring_flips_about_half_of_the_views():
    image, rng = np.zeros((256, 256, 3), np.uint8), np.random.default_rng(0)
    image[:, 128:] = 255
    views = [augment_image(image, rng, erasing=0, mirror=True) for _ in range(200)]
    assert 0.4 < np.mean([view[112, 0, 0] > view[112, -1, 0] for view in views]) < 0.6


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"grid": 3, "hidden": 512, "texture_size": 512, "fusion": "add"},
        {"grid": 0, "texture_size": 0},
    ],
)
def test_every_parameter_gets_a_gradient(options):
    torch.manual_seed(0)  # test_resnet's blocks start at zero, and so pass no gradient
    network = DNT("test_efficientnet", 5, pretrained=False, **options)
    logits = network(torch.rand(3, 3, 64, 64), torch.rand(3, network.texture_size))
    logits.square().sum().backward()
    assert logits.shape == (3, 5)
    assert [name for name, p in network.named_parameters() if not p.grad.abs().sum() > 0] == []


def test_textures_are_standardised_and_constant_bins_stay_zero():
    network = DNT("test_resnet", 2, hidden=4, pretrained=False, texture_size=2)
    network.standardise_textures(torch.tensor([[0.001, 0.0], [0.003, 0.0]]))
    fused = network.fuse_textures(torch.zeros(1, 4), torch.tensor([[0.004, 0.5]]))
    torch.testing.assert_close(fused[0, 4:], torch.tensor([2.0, 0.0]))


@pytest.mark.parametrize(
    ("name", "message"), [("densnet121", "Did you mean"), ("test_vit", "needs a CNN")]
)
def test_dnt_rejects_unknown_and_non_cnn_backbones(name, message):
    with pytest.raises(InputError, match=message):
        DNT(name, 2, pretrained=False)


def test_warp_crops_and_rotates_exactly():
    image = np.random.default_rng(0).integers(256, size=(256, 256, 3), dtype=np.uint8)
    np.testing.assert_array_equal(make_test_view(image, "crop"), image[16:240, 16:240])
    np.testing.assert_array_equal(warp_image(image, 90, 1, (3, 30)), np.rot90(image)[30:254, 3:227])


def test_erasing_covers_the_stated_share_half_the_time():
    rng, black = np.random.default_rng(0), np.zeros((256, 256, 3), np.uint8)
    for _ in range(50):
        erase_rectangle(view := np.zeros((100, 100, 3), np.uint8), rng)
        splits = (view == 127).any(axis=(1, 2)).sum(), (view == 127).any(axis=(0, 2)).sum()
        assert all(20 <= side <= 80 for side in splits)
    assert 0.4 < np.mean([augment_image(black, rng).any() for _ in range(300)]) < 0.6
    assert not black.any()

"""Small seeded networks, each with the blocks of a well-known architecture. All take [1, 3, 64, 96]."""

from tests.formats.coreml.op_cases import F
from tests.support.frameworks import torch


def _module(forward, **parts):
    class Network(torch.nn.Module):
        def forward(self, x):
            return forward(self, x)

    network = Network()
    for name, part in parts.items():
        setattr(network, name, torch.nn.ModuleList(part) if isinstance(part, list) else part)
    return network


def _conv(inputs, outputs, kernel=3, stride=1, activation="ReLU", dilation=1, groups=1):
    nn = torch.nn
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2 * dilation, dilation, groups, False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), getattr(nn, activation)())


def _residual(*layers):
    return _module(lambda m, x: x + m.body(x), body=torch.nn.Sequential(*layers))


def _classifier(*layers, width):
    nn = torch.nn
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 10))


def _inverted(activation, gate):
    nn = torch.nn
    squeeze = nn.Sequential(
        nn.AdaptiveAvgPool2d(1), nn.Conv2d(32, 8, 1), nn.ReLU(), nn.Conv2d(8, 32, 1), gate
    )
    excited = _module(lambda m, x: x * m.squeeze(x), squeeze=squeeze)
    expansion = _conv(8, 32, 1, 1, activation), _conv(32, 32, 5, 1, activation, groups=32)
    return _classifier(
        _conv(3, 8, 3, 2, activation),
        _residual(*expansion, excited, _conv(32, 8, 1, 1, "Identity")),
        _conv(8, 16, 3, 2, "ReLU6"),
        width=16,
    )


def mobilenet_v3():
    return _inverted("Hardswish", torch.nn.Hardsigmoid())


def efficientnet():
    return _inverted("SiLU", torch.nn.Sigmoid())


def resnet():
    stem = _conv(3, 8, 7, 2), torch.nn.MaxPool2d(3, 2, 1)
    return _classifier(
        *stem, _residual(_conv(8, 8), _conv(8, 8)), torch.nn.MaxPool2d(3, 2, ceil_mode=True), width=8
    )


def shufflenet():
    def forward(m, x):
        kept, changed = x.chunk(2, 1)
        joined = torch.cat([kept, m.branch(changed)], 1).view(1, 2, 4, 32, 48)
        return joined.transpose(1, 2).reshape(1, 8, 32, 48)

    return _classifier(
        _conv(3, 8, 3, 2), _module(forward, branch=_conv(4, 4, groups=4)), _conv(8, 8), width=8
    )


def convnext():
    nn = torch.nn
    mix = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8))
    channels_last = _module(lambda m, x: m.mix(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), mix=mix)
    return _classifier(
        nn.Conv2d(3, 8, 4, 4), _residual(nn.Conv2d(8, 8, 7, 1, 3, groups=8), channels_last), width=8
    )


def vit():
    nn = torch.nn

    def forward(m, x):
        tokens = torch.cat([m.token, m.patches(x).flatten(2).transpose(1, 2)], 1) + m.places
        heads = m.projections(m.norm(tokens)).reshape(1, 25, 3, 2, 8).permute(2, 0, 3, 1, 4)
        tokens = tokens + F.scaled_dot_product_attention(*heads.unbind()).transpose(1, 2).flatten(2)
        return m.head(m.feed(tokens)[:, 0])

    return _module(
        forward,
        patches=nn.Conv2d(3, 16, 16, 16),
        token=nn.Parameter(torch.randn(1, 1, 16)),
        places=nn.Parameter(torch.randn(1, 25, 16)),
        norm=nn.LayerNorm(16),
        projections=nn.Linear(16, 48),
        feed=_residual(nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 16)),
        head=nn.Linear(16, 10),
    )


def deeplab_v3():
    def forward(m, x):
        features = m.backbone(x)
        pooled = m.pooled(F.adaptive_avg_pool2d(features, 1))
        pyramid = [
            *(branch(features) for branch in m.atrous),
            F.interpolate(pooled, (11, 16), mode="bilinear"),
        ]
        return F.interpolate(m.head(torch.cat(pyramid, 1)), (64, 96), mode="bilinear")

    backbone = torch.nn.Sequential(_conv(3, 8, 3, 2), _conv(8, 8, 3, 3))
    atrous = [_conv(8, 4, dilation=rate) for rate in (1, 3, 6)]
    return _module(
        forward, backbone=backbone, atrous=atrous, pooled=torch.nn.Conv2d(8, 4, 1), head=_conv(16, 5, 1)
    )


def unet():
    def forward(m, x):
        first = m.down[0](x)
        second = m.down[1](F.max_pool2d(first, 2))
        third = m.down[2](F.max_pool2d(second, 2))
        second = m.up[0](torch.cat([second, m.deconvolution(third)], 1))
        enlarged = F.interpolate(second, scale_factor=2, mode="bilinear", align_corners=True)
        return m.up[1](torch.cat([first, enlarged], 1)).softmax(1)

    deconvolution = torch.nn.ConvTranspose2d(8, 8, 3, 2, 1, 1)
    return _module(
        forward,
        down=[_conv(3, 4), _conv(4, 8), _conv(8, 8)],
        up=[_conv(16, 4), _conv(8, 3)],
        deconvolution=deconvolution,
    )


def style_transfer():
    nn = torch.nn
    block = _residual(nn.ReflectionPad2d(1), nn.Conv2d(8, 8, 3), nn.InstanceNorm2d(8, affine=True), nn.ReLU())
    return nn.Sequential(
        nn.ReflectionPad2d(4),
        nn.Conv2d(3, 8, 9, 2),
        nn.GroupNorm(2, 8),
        block,
        nn.Upsample(scale_factor=2),
        nn.Conv2d(8, 3, 1),
        nn.Tanh(),
    )


def super_resolution():
    nn = torch.nn
    return nn.Sequential(
        nn.Conv2d(3, 8, 5, 1, 2),
        nn.PReLU(8),
        _residual(_conv(8, 8, activation="LeakyReLU")),
        nn.Conv2d(8, 27, 3, 1, 1),
        nn.PixelShuffle(3),
    )


def yolo():
    """Gives scores [N, 3], and boxes [N, 4] as centre and size."""

    def forward(m, x):
        fine = m.stem(x)
        coarse = m.down(fine)
        coarse = m.mix(torch.cat([coarse, F.max_pool2d(coarse, 5, 1, 2)], 1))
        fine = m.mix(torch.cat([fine, F.interpolate(coarse, scale_factor=2)], 1))
        sides, scores = torch.cat([m.head(level).flatten(2) for level in (fine, coarse)], 2).split([16, 3], 1)
        reach = (sides.view(1, 4, 4, -1).softmax(2) * torch.arange(4.0).view(4, 1)).sum(2)
        first, last = m.anchors - reach[:, :2], m.anchors + reach[:, 2:]
        return (scores * 4).sigmoid()[0].transpose(0, 1), torch.cat([(first + last) / 2, last - first], 1)[
            0
        ].transpose(0, 1)

    anchors = torch.cat(
        [torch.cartesian_prod(torch.arange(8.0 / n), torch.arange(12.0 / n)) * n for n in (1, 2)]
    )
    return _module(
        forward,
        stem=torch.nn.Sequential(_conv(3, 8, 3, 4, "SiLU"), _conv(8, 8, 3, 2, "SiLU")),
        down=_conv(8, 8, 3, 2, "SiLU"),
        mix=_conv(16, 8, 1, 1, "SiLU"),
        head=torch.nn.Conv2d(8, 19, 1),
        anchors=torch.nn.Parameter(anchors.T.flip(0)[None].contiguous()),
    )


ARCHITECTURES = [
    mobilenet_v3,
    efficientnet,
    resnet,
    shufflenet,
    convnext,
    vit,
    deeplab_v3,
    unet,
    style_transfer,
    super_resolution,
    yolo,
]


def seeded(make):
    """With statistics that keep every layer's values alive."""
    torch.manual_seed(0)
    network = make()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            for values, low, high in (
                (layer.running_var, 0.1, 0.5),
                (layer.running_mean, -0.2, 0.2),
                (layer.bias, -0.5, 0.5),
            ):
                values.data.uniform_(low, high)
    return network.eval()

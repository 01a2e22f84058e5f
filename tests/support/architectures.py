"""Real architectures with seeded weights, each as a module from one image to one tensor."""

from tests.support.frameworks import torch, torchvision, transformers

_SMALL_VIT = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 64}


def _wrapped(network, forward):
    class Wrapped(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = network

        def forward(self, image):
            return forward(self.network, image)

    return Wrapped().eval()


def _enlarged(logits, image):
    return torch.nn.functional.interpolate(logits, image.shape[2:], mode="bilinear")


def fpn():
    utilities = torchvision.models.detection.backbone_utils
    backbone = utilities.resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    return _wrapped(backbone, lambda network, image: network(image)["0"])


def deeplab():
    network = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(
        weights=None, weights_backbone=None
    )
    # With the statistics that it starts with, every feature dies out.
    for layer in network.modules():
        layer.momentum = None
    with torch.no_grad():
        network.train()(torch.rand(4, 3, 64, 64))
    return _wrapped(network, lambda network, image: network(image)["out"])


def segformer():
    config = transformers.SegformerConfig(depths=[1, 1, 1, 1], num_labels=5, initializer_range=0.1)
    network = transformers.SegformerForSemanticSegmentation(config)
    return _wrapped(network, lambda network, image: _enlarged(network(image).logits, image))


def dpt():
    """As Depth Anything has it, which takes any multiple of its patch."""
    backbone = transformers.Dinov2Config(
        out_indices=[1, 2, 3, 4], reshape_hidden_states=False, image_size=518, **_SMALL_VIT
    )
    config = transformers.DPTConfig(
        backbone_config=backbone,
        neck_hidden_sizes=[8, 16, 32, 32],
        fusion_hidden_size=16,
        initializer_range=0.1,
    )
    network = transformers.DPTForDepthEstimation(config)
    network.head.head[-2].bias.data.fill_(10)
    return _wrapped(network, lambda network, image: network(image).predicted_depth - 10)


def dinov2():
    network = transformers.Dinov2Model(
        transformers.Dinov2Config(image_size=518, initializer_range=0.2, **_SMALL_VIT)
    )
    return _wrapped(network, lambda network, image: network(image).last_hidden_state)


def spatial_transformer():
    layers = torch.nn
    locate = layers.Sequential(
        layers.Conv2d(3, 8, 5),
        layers.ReLU(),
        layers.AdaptiveAvgPool2d(3),
        layers.Flatten(),
        layers.Linear(72, 6),
    )

    def forward(network, image):
        theta = network(image).view(-1, 2, 3) + torch.eye(2, 3)
        grid = layers.functional.affine_grid(theta, image.shape, align_corners=False)
        return layers.functional.grid_sample(image, grid, align_corners=False)

    return _wrapped(locate, forward)


# Each with two awkward sizes.
ARCHITECTURES = {
    fpn: ((203, 175), (97, 330)),
    deeplab: ((203, 175), (97, 330)),
    segformer: ((203, 175), (97, 330)),
    dpt: ((154, 238), (98, 70)),
    dinov2: ((154, 238), (98, 70)),
    spatial_transformer: ((43, 37), (97, 30)),
}

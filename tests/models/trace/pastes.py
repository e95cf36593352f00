"""Small models of the project's own, which several tests share."""

NET = """import torch.nn as nn
import torch.nn.functional as F

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv1 = nn.Conv2d(1, 4, 3)
        self.conv2 = nn.Conv2d(4, 8, 3)
        self.pool = nn.MaxPool2d(2)
        self.fc = nn.Linear(200, 7)

    def forward(self, x):
        x = self.pool(F.relu(self.conv1(x)))
        x = self.pool(F.relu(self.conv2(x)))
        x = x.view(x.size(0), -1)
        return self.fc(x)
"""
UNET = """def block(a, b):
    return nn.Sequential(nn.Conv2d(a, b, 3, padding=1), nn.BatchNorm2d(b), nn.ReLU())

class UNet(nn.Module):
    def __init__(self, widths=(4, 8, 16)):
        super().__init__()
        self.down = nn.ModuleList(block(a, b) for a, b in zip((3, *widths), widths))
        self.up = nn.ModuleList([block(a + b, a) for a, b in zip(widths, widths[1:])][::-1])

    def forward(self, x):
        skips = []
        for number, stage in enumerate(self.down):
            x = stage(F.max_pool2d(x, 2) if number else x)
            skips.append(x)
        skips.pop()
        for stage in self.up:
            x = stage(torch.cat([F.interpolate(x, scale_factor=2), skips.pop()], dim=1))
        return x
"""
KERAS = """inputs = keras.Input((32, 32, 3))
x = layers.Conv2D(8, 3, padding="same", activation="relu")(inputs)
left = layers.MaxPooling2D(3, strides=2, padding="same")(x)
right = layers.Conv2D(8, 1, strides=2, name="shortcut")(x)
x = layers.add([left, right])
model = keras.Model(inputs, layers.Dense(10)(layers.GlobalAveragePooling2D()(x)))
"""
PRINTED = """Net(
  (conv1): Conv2d(1, 4, kernel_size=(3, 3), stride=(1, 1))
  (pool): MaxPool2d(kernel_size=2, stride=2, padding=0, dilation=1, ceil_mode=False)
  (conv2): Conv2d(4, 8, kernel_size=(3, 3), stride=(1, 1))
  (fc): Linear(in_features=200, out_features=2, bias=True)
)"""
MNIST = (1, 1, 28, 28)


def module(forward, init="pass"):
    """A class around the lines of a forward pass, which start on line 6."""
    body = forward.replace("\n", "\n        ")
    start = "class M(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
    return f"{start}        {init}\n    def forward(self, x):\n        {body}\n"

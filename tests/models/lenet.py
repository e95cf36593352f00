"""The spellings of one network that links have held."""

LENET = [
    "Conv 5, padding = 2, channels=6\nmax k=2\n\nconv 5 c=16  # no padding\nmax 2\nflatten\nlinear 10",
    """nn.Sequential(nn.Conv2d(1, 6, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5, bias=flag),
       nn.BatchNorm2d(16), nn.MaxPool2d(2, 2), nn.Flatten(), nn.Linear(400, 10))""",
    """Net(
  (features): Sequential(
    (0): Conv2d(1, 6, kernel_size=(5, 5), stride=(1, 1), padding=same)
    (1): MaxPool2d(kernel_size=2, stride=2, padding=0, dilation=1, ceil_mode=False)
    (2): Conv2d(6, 16, kernel_size=(5, 5), stride=(1, 1))
    (3-4): 2 x Dropout(p=0.5, inplace=False)
    (5): AvgPool2d(kernel_size=2, stride=2, padding=0)
  )
  (flat): Flatten(start_dim=1, end_dim=-1)
  (fc): Linear(in_features=400, out_features=10, bias=True)
)""",
    """keras.Sequential([Input((28, 28, 1)), Conv2D(6, 5, padding="same", activation="relu"), MaxPooling2D(),
       Conv2D(16, (5, 5)), AveragePooling2D(2), Flatten(), Dense(10, activation="softmax")])""",
]

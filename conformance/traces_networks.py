"""Random networks as text, of which about half fail. Each is (text, input shape), and its text builds `model`."""


def _sizes(rng, rank, low, high):
    return rng.randint(low, high) if rng.random() < 0.7 else tuple(rng.randint(low, high) for _ in range(rank))


def _torch_step(rng, rank, channels):
    """A module's text or None, a line of `forward` in which {} is that module, and the channels after it."""
    kernel, stride, more = _sizes(rng, rank, 1, 4), _sizes(rng, rank, 1, 2), rng.randint(1, 6)
    padding, dilation, ceil = rng.choice([0, 0, 0, 1]), rng.choice([1, 1, 1, 2]), rng.random() < 0.4
    takes, n = channels if rng.random() < 0.97 else channels + 1, f"{rank}d"
    pads = tuple(rng.randint(0, 2) for _ in range(2 * rank))
    pad_mode = rng.choice(["constant", "reflect", "replicate", "circular"])
    modules = [
        (f"nn.Conv{n}({takes}, {more}, {kernel}, {stride}, {padding}, {dilation})", more),
        (f"nn.Conv{n}({takes}, {more}, {kernel}, padding='same')", more),
        (f"nn.ConvTranspose{n}({takes}, {more}, {kernel}, 2, {padding}, {rng.randint(0, 1)})", more),
        (f"nn.Sequential(nn.BatchNorm{n}({takes}), nn.ReLU(inplace=True))", channels),
        (f"nn.InstanceNorm{n}({takes}, affine=True)", channels),
        (f"nn.MaxPool{n}({kernel}, {stride}, {padding}, {dilation}, ceil_mode={ceil})", channels),
        (f"nn.AvgPool{n}({kernel}, {stride}, {padding}, {ceil}, {rng.random() < 0.5})", channels),
        (f"nn.LPPool{n}(2, {rng.randint(1, 3)}, ceil_mode={ceil})", channels),
        (f"nn.Adaptive{rng.choice(['Max', 'Avg'])}Pool{n}({_sizes(rng, rank, 1, 9)})", channels),
        (f"nn.Upsample(scale_factor={rng.choice([2, 1.5, 0.5])})", channels),
    ]
    halved = f"F.interpolate(F.max_pool{n}(x, 2, ceil_mode={ceil}), scale_factor=2)"
    lines = [
        (f"x = F.max_pool{n}(x, {kernel}, {stride}, {padding}, {dilation}, {ceil})", channels),
        (f"x = F.relu(F.avg_pool{n}(x, {kernel}))", channels),
        (f"x = F.max_pool{n}(F.pad(x, {pads}, '{pad_mode}'), {kernel})", channels),
        (f"x = x + {halved}", channels),
        (f"x = torch.cat([x, {halved}], 1)", 2 * channels),
        (f"x = x * torch.sigmoid(F.adaptive_avg_pool{n}(x, 1))", channels),
        (f"x = x[..., {rng.randint(0, 2)}::{rng.randint(1, 2)}]", channels),
        ("x = torch.cat([x.mean(1, keepdim=True), x.max(1, keepdim=True)[0]], dim=1)", 2),
    ]
    module, after = rng.choice(modules)
    return (module, "x = {}(x)", after) if rng.random() < 0.6 else (None, *rng.choice(lines))


def pytorch(rng):
    rank, channels = rng.choice([1, 2, 2, 2, 3]), rng.randint(1, 3)
    shape = (rng.randint(1, 2), channels, *(rng.randint(4, 40 if rank < 3 else 12) for _ in range(rank)))
    steps = []
    for _ in range(rng.randint(1, 6)):
        *step, channels = _torch_step(rng, rank, channels)
        steps.append(step)
    features = channels * 2**rank + (rng.random() < 0.2)
    flatten = rng.choice(["x.flatten(1)", "x.view(x.size(0), -1)", f"x.reshape(-1, {features})", "x"])
    if rng.random() < 0.5:
        steps += [(f"nn.AdaptiveAvgPool{rank}d(2)", "x = {}(x)"), (f"nn.Linear({features}, 5)", f"x = {{}}({flatten})")]
    lines = ["import torch", "import torch.nn.functional as F", "from torch import nn", "class Net(nn.Module):"]
    lines += ["    def __init__(self):", "        super().__init__()"]
    lines += [f"        self.m{at} = {module}" for at, (module, _) in enumerate(steps) if module]
    lines += ["    def forward(self, x):"]
    lines += [f"        {line.format(f'self.m{at}')}" for at, (_, line) in enumerate(steps)]
    return "\n".join([*lines, "        return x", "model = Net()"]), shape


def _keras_layer(rng, rank):
    kernel, stride, n = _sizes(rng, rank, 1, 4), rng.randint(1, 2), f"{rank}D"
    padding, filters = rng.choice(["'same'", "'valid'"]), rng.randint(1, 5)
    choices = [
        f"Conv{n}({filters}, {kernel}, {stride}, {padding}, activation='relu')",
        f"Conv{n}({filters}, {kernel}, padding={padding}, dilation_rate=2)",
        f"Conv{n}Transpose({filters}, {kernel}, {stride}, {padding})",
        f"MaxPooling{n}({kernel}, {rng.choice([None, stride])}, {padding})",
        f"MaxPool{n}()",
        f"AveragePooling{n}({kernel}, {rng.choice([None, stride])}, {padding})",
        f"ZeroPadding{n}({rng.randint(0, 2)})",
        f"Cropping{n}({rng.randint(0, 2)})",
        f"UpSampling{n}(2)",
        "BatchNormalization()",
        f"Dense({filters})",
    ]
    return f"layers.{rng.choice(choices)}"


def tensorflow(rng):
    rank = rng.choice([1, 2, 2, 2, 3])
    shape = (1, *(rng.randint(2, 24 if rank < 3 else 9) for _ in range(rank)), rng.randint(1, 3))
    body = [_keras_layer(rng, rank) for _ in range(rng.randint(1, 5))]
    body += rng.choice([[], ["layers.Flatten()", "layers.Dense(5)"], [f"layers.GlobalAveragePooling{rank}D()"]])
    lines, form = ["import keras", "from keras import layers"], rng.choice(["sequential", "functional", "subclassed"])
    join, halved = (
        rng.choice(["Add", "Concatenate"]),
        f"layers.MaxPool{rank}D(padding={rng.choice(['same', 'valid'])!r})",
    )
    if form == "sequential":
        lines += ["model = keras.Sequential([", *(f"    {layer}," for layer in body), "])"]
    elif form == "functional":  # with open sizes, since Keras refuses to build one that fails
        lines += [f"x = start = keras.Input({(*[None] * rank, shape[-1])})"]
        lines += [f"x = layers.{join}()([x, layers.UpSampling{rank}D(2)({halved}(x))])"]
        lines += [f"x = {layer}(x)" for layer in body if "Flatten" not in layer]
        lines += ["model = keras.Model(start, x)"]
    else:
        lines += ["class Net(keras.Model):", "    def __init__(self):", "        super().__init__()"]
        lines += [f"        self.m{at} = {layer}" for at, layer in enumerate(body)]
        lines += ["    def call(self, x):", *(f"        x = self.m{at}(x)" for at in range(len(body)))]
        lines += ["        return x", "model = Net()"]
    return "\n".join(lines), shape

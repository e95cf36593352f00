"""A layer as code in its own framework."""

from dataclasses import replace

from poolviz.errors import MissingOption, PoolingError
from poolviz.frameworks import FRAMEWORKS, layer_for
from poolviz.frameworks.script import framed, script
from poolviz.plan.layer import RARE, Feature, layout_of
from poolviz.plan.options import Options

GENERATORS = {each.name: (framework, each) for framework in FRAMEWORKS.values() for each in framework.generators}


def native_code(name: str, shape: tuple[int, ...], options: Options, return_indices: bool = False) -> str:
    """Write Python that defines `pool(x)`, NumPy in and out, with the generator `name`.

    An option that was left out stays left out. Raises MissingOption if the framework has no way to say the
    layer. One that it can say, but would refuse, still gets its code.
    """
    framework, generator = GENERATORS[name]
    if options.is_regions:
        plan = framework.region_plan(layout_of(shape, options), options, return_indices)
        if generator.boxes is None or return_indices:
            raise MissingOption(f"poolviz cannot write this layer as Python for {plan.whom}.")
        return framed(generator.boxes(plan), plan.layout, plan.output_layout)
    layer = layer_for(shape, replace(options, framework=framework.name), return_indices)
    try:
        framework.plan(layer)
    except MissingOption:
        raise
    except PoolingError:
        framework.refuse_unmodelled(layer.features)
        if not all(framework.offers(feature) for feature in RARE if layer.uses(feature)):
            raise
    if layer.uses(Feature.INT8) and not generator.quantises:
        raise MissingOption(f"{framework.title}'s Python interface cannot build its int8 layer alone.")
    return script(layer, generator.windows(layer))

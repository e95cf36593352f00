"""A LiteRT model of one operator, written through its schema."""

from poolviz.frameworks.script import Body, arguments, sizes
from poolviz.plan.layer import Layer

OPERATORS = {"max": "MAX_POOL_2D", "avg": "AVERAGE_POOL_2D", "lp": "L2_POOL_2D"}
_IMPORTS = """import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType"""


def model(layer: Layer) -> Body:
    """Build the model in memory, and run it on LiteRT's own kernels."""
    (height, width), (down, across) = ([1, *sizes(layer, name)][-2:] for name in ("kernel", "stride"))
    window = arguments(strideH=down, strideW=across, filterHeight=height, filterWidth=width)
    kind, is_signal = "type=schema.TensorType.FLOAT32", layer.rank == 1
    lines = ["x = x[:, None]"] if is_signal else []
    if rule := layer.quantised:
        steps = arguments(scale=[rule.input_scale], zeroPoint=[rule.input_zero_point])
        lines.append(f"steps = schema.QuantizationParametersT({steps})")
        kind = "type=getattr(schema.TensorType, x.dtype.name.upper()), quantization=steps"
    lines += [
        f"options = schema.Pool2DOptionsT(padding=schema.Padding.{'SAME' if layer.is_same else 'VALID'}, {window})",
        f"code = schema.OperatorCodeT(builtinCode=schema.BuiltinOperator.{OPERATORS[layer.op]})",
        "node = schema.OperatorT(inputs=[0], outputs=[1], builtinOptions=options)",
        "node.builtinOptionsType = schema.BuiltinOptions.Pool2DOptions",
        f"tensor = schema.TensorT(shape=x.shape, {kind})",
        "graph = schema.SubGraphT(tensors=[tensor, tensor], inputs=[0], outputs=[1], operators=[node])",
        "model = schema.ModelT(version=3, operatorCodes=[code], subgraphs=[graph], buffers=[schema.BufferT()])",
        "builder = flatbuffers.Builder()",
        "builder.Finish(model.Pack(builder), b'TFL3')",
        "kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES",
        "runner = Interpreter(model_content=bytes(builder.Output()), experimental_op_resolver_type=kernels)",
        "runner.allocate_tensors()  # works out the output's shape",
        "runner.set_tensor(0, x)",
        "runner.invoke()",
        f"y = runner.get_tensor(1){'[:, 0]' if is_signal else ''}",
    ]
    return Body(_IMPORTS, lines, channels_last=True)

"""LiteRT's interpreter, as the oracle."""

from pathlib import Path

from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.frontend.engines import Results


def run(model, feeds, plain=False):
    """`plain` leaves out XNNPACK, which has MediaPipe's operators but refuses some others."""
    kernels = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES if plain else OpResolverType.AUTO
    interpreter = Interpreter(
        model_content=model if isinstance(model, bytes) else Path(model).read_bytes(),
        experimental_op_resolver_type=kernels,
    )
    inputs = interpreter.get_input_details()
    for x in inputs:
        if tuple(x["shape"]) != feeds[x["name"]].shape:
            interpreter.resize_tensor_input(x["index"], feeds[x["name"]].shape)
    interpreter.allocate_tensors()
    for x in inputs:
        interpreter.set_tensor(x["index"], feeds[x["name"]])
    interpreter.invoke()
    outputs = interpreter.get_output_details()
    arrays = [interpreter.get_tensor(y["index"]) for y in outputs]
    return Results([x["name"] for x in inputs], [y["name"] for y in outputs], arrays)

"""Writes the benchmark's graphs as TFLite, with activations fused as its own converter would."""

from __future__ import annotations

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from benchmarks.peers.graphs import tfjs_plan


def to_tflite(model: onnx.ModelProto) -> bytes:
    graph = onnx.shape_inference.infer_shapes(model).graph
    plan, blob = tfjs_plan(model, graph.input[0].name)
    if "refused" in plan:
        raise ValueError(plan["refused"])
    flat = np.frombuffer(blob, np.float32)
    weights = {w["name"]: flat[w["start"] : w["end"]].reshape(w["shape"]) for w in plan["weights"]}
    sizes = {
        v.name: [d.dim_value for d in v.type.tensor_type.shape.dim]
        for v in (*graph.input, *graph.value_info, *graph.output)
    }
    shapes = {k: [s[0], s[2], s[3], s[1]] if len(s) == 4 else s for k, s in sizes.items()}
    tensors, buffers, operators, codes = [], [schema.BufferT()], [], []

    def made(kind: str, **fields: object) -> object:
        value = getattr(schema, kind + "T")()
        vars(value).update(fields)
        return value

    def tensor(shape: list[int], data: np.ndarray | None = None) -> int:
        if data is not None:
            buffers.append(made("Buffer", data=np.frombuffer(data.tobytes(), np.uint8)))
        kind = (
            schema.TensorType.INT32
            if data is not None and data.dtype == np.int32
            else schema.TensorType.FLOAT32
        )
        tensors.append(
            made(
                "Tensor",
                shape=list(shape),
                type=kind,
                name=f"t{len(tensors)}",
                buffer=0 if data is None else len(buffers) - 1,
            )
        )
        return len(tensors) - 1

    def constant(data: np.ndarray) -> int:
        return tensor(data.shape, data)

    def emit(
        op: str, inputs: list[int], shape: list[int], kind: str = "", **options: object
    ) -> int:
        code = getattr(schema.BuiltinOperator, op)
        codes.extend([] if code in codes else [code])
        extra = (
            {
                "builtinOptionsType": getattr(schema.BuiltinOptions, kind),
                "builtinOptions": made(kind, **options),
            }
            if kind
            else {}
        )
        operators.append(
            made(
                "Operator",
                opcodeIndex=codes.index(code),
                inputs=inputs,
                outputs=[tensor(shape)],
                **extra,
            )
        )
        return len(tensors) - 1

    def window(x: int, node: dict) -> tuple[int, dict]:
        """SAME where the pads say so. Otherwise a PAD, which the accelerator merges away."""
        top, left, bottom, right = node.get("pads", [0] * 4)
        stride = node.get("strides", [1, 1])
        options = {"strideH": stride[0], "strideW": stride[1], "padding": schema.Padding.VALID}
        n, h, w, c = tensors[x].shape
        if (
            stride == [1, 1]
            and (top, left) == (bottom, right)
            and shapes[node["output"]][1:3] == [h, w]
        ):
            return x, options | {"padding": schema.Padding.SAME}
        if top or left or bottom or right:  # zeros suit max pooling too, as it follows a ReLU here
            pads = constant(np.int32([[0, 0], [top, bottom], [left, right], [0, 0]]))
            x = emit("PAD", [x, pads], [n, h + top + bottom, w + left + right, c])
        return x, options

    ids = {plan["input"]: tensor(shapes[plan["input"]])}
    for node in plan["nodes"]:
        op, shape, x = node["op"], shapes[node["output"]], ids[node["inputs"][0]]
        given = [weights.get(name) for name in node["inputs"][1:]]
        activation = node.get("activation", "none")
        fused_name = "NONE" if activation == "sigmoid" else activation.upper()
        fused = {"fusedActivationFunction": getattr(schema.ActivationFunctionType, fused_name)}
        if op == "Conv":
            x, options = window(x, node)
            options |= fused | dict(
                zip(
                    ["dilationHFactor", "dilationWFactor"],
                    node.get("dilations", [1, 1]),
                    strict=True,
                )
            )
            if node.get("group", 1) > 1:
                filters = constant(given[0].reshape(1, *given[0].shape[:2], -1))
                y = emit(
                    "DEPTHWISE_CONV_2D",
                    [x, filters, constant(given[1])],
                    shape,
                    "DepthwiseConv2DOptions",
                    depthMultiplier=given[0].shape[3],
                    **options,
                )
            else:
                y = emit(
                    "CONV_2D",
                    [x, constant(given[0].transpose(3, 0, 1, 2)), constant(given[1])],
                    shape,
                    "Conv2DOptions",
                    **options,
                )
        elif op == "MaxPool":
            x, options = window(x, node)
            y = emit(
                "MAX_POOL_2D",
                [x],
                shape,
                "Pool2DOptions",
                filterHeight=node["kernel_shape"][0],
                filterWidth=node["kernel_shape"][1],
                **options,
            )
        elif op == "GlobalAveragePool":
            y = emit(
                "MEAN", [x, constant(np.int32([1, 2]))], shape, "ReducerOptions", keepDims=True
            )
        elif op == "Flatten":
            y = emit("RESHAPE", [x, constant(np.int32(shape))], shape)
        elif op == "Gemm":
            y = emit(
                "FULLY_CONNECTED",
                [x, constant(given[0].T), constant(given[1])],
                shape,
                "FullyConnectedOptions",
                **fused,
            )
        elif op in ("Add", "Mul"):
            y = emit(op.upper(), [x, ids[node["inputs"][1]]], shape, f"{op}Options")
        elif op in ("Relu", "Sigmoid"):
            y = emit("RELU" if op == "Relu" else "LOGISTIC", [x], shape)
        elif op == "Concat":
            parts = [ids[name] for name in node["inputs"]]
            y = emit("CONCATENATION", parts, shape, "ConcatenationOptions", axis=3)
        elif op == "Resize" and "mode" not in node:
            size = constant(np.int32(shape[1:3]))
            y = emit("RESIZE_NEAREST_NEIGHBOR", [x, size], shape, "ResizeNearestNeighborOptions")
        else:
            raise ValueError(f"no TFLite mapping for {op}")
        ids[node["output"]] = emit("LOGISTIC", [y], shape) if activation == "sigmoid" else y
    subgraph = made(
        "SubGraph", tensors=tensors, inputs=[0], outputs=[ids[plan["output"]]], operators=operators
    )
    table = [made("OperatorCode", builtinCode=c, deprecatedBuiltinCode=c, version=1) for c in codes]
    builder = flatbuffers.Builder(1 << 20)
    builder.Finish(
        made("Model", version=3, operatorCodes=table, subgraphs=[subgraph], buffers=buffers).Pack(
            builder
        ),
        b"TFL3",
    )
    return bytes(builder.Output())

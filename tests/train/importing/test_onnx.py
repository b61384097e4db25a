"""Every operator that can be imported, against onnxruntime; and the refusal of all else."""

import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from gatemint.common.errors import InputError, MissingToolError
from gatemint.train.importing.onnx.graph import CONSTANT_OPERATORS, OPERATORS, import_onnx
from gatemint.train.tasks.losses import sigmoid, softmax
from onnx import TensorProto, helper, numpy_helper
from support.graphs import FEATURES, Graph, random_rows, run_rows

ROWS = random_rows(200)


def ints(*values):
    return np.array(values, dtype=np.int64)


def batch_norm(g, x, width, **attributes):
    return g.BatchNormalization(x, *g.random(3, width), g.random(width) ** 2, **attributes)


def keras_normalization(g):
    deviation = g.Max(g.Sqrt(g.Pow(g.random(1, 4), 2.0)), 1e-7)
    return g.network(3, g.Mul(g.Sub("x", g.random(1, 4)), g.Reciprocal(deviation)))


def pytorch_view(g):
    rows = g.Unsqueeze(g.Gather(g.Shape("x"), np.int64(0)), ints(0))
    rest = g.Constant(value=numpy_helper.from_array(ints(-1)))
    return g.network(3, g.Reshape("x", g.Concat(rows, rest, axis=0)))


def column_transformer(g):
    left = g.Scaler(g.ArrayFeatureExtractor("x", ints(3, 0)), offset=[1.0, 2.0], scale=[3.0, 0.5])
    return g.network(3, g.Concat(left, g.Slice("x", ints(1), ints(3), ints(1)), axis=1))


BODIES = {
    "Gemm": lambda g: g.network(3),
    "Gemm with alpha and beta": lambda g: g.Gemm("x", g.random(4, 3), g.random(1, 3), alpha=0.5, beta=-2.0),
    "Gemm without a bias": lambda g: g.Gemm("x", g.random(4, 3)),
    "Gemm with one bias for all": lambda g: g.Gemm("x", g.random(4, 3), 1.5),
    "Gemm with transA": lambda g: g.Gemm(g.Transpose("x"), g.random(3, 4), g.random(3), transA=1, transB=1),
    "Gemm with the input as B": lambda g: g.Transpose(g.Gemm(g.random(3, 4), "x", g.random(3, 1), transB=1)),
    "MatMul and Add": lambda g: g.Add(g.MatMul("x", g.random(4, 3)), g.random(3)),
    "MatMul and a bias row first": lambda g: g.Add(
        g.random(1, 3), g.MatMul("x", g.Transpose(g.random(3, 4)))
    ),
    "two layers without Relu": lambda g: g.dense(g.dense("x", 4, 5), 5, 3),
    "Relu first and last": lambda g: g.Relu(g.network(3, g.Relu("x"))),
    "LeakyRelu": lambda g: g.dense(g.LeakyRelu(g.dense("x", 4, 5), alpha=0.2), 5, 3),
    "PRelu": lambda g: g.dense(g.PRelu(g.dense("x", 4, 5), g.random(5)), 5, 3),
    "Clip": lambda g: g.dense(g.Clip(g.dense("x", 4, 5), -1.0, 6.0), 5, 3),
    "Clip from below": lambda g: g.dense(g.Clip(g.dense("x", 4, 5), 0.5), 5, 3),
    "Clip from above": lambda g: g.dense(g.Clip(g.dense("x", 4, 5), "", 0.5), 5, 3),
    "PyTorch's clamp(min=0)": lambda g: g.dense(g.Max(g.dense("x", 4, 5), 0.0), 5, 3),
    "Max with zeros_like": lambda g: g.network(3, g.Max(g.ConstantOfShape(g.Shape("x")), "x")),
    "Min with an end for each": lambda g: g.dense(g.Min(g.dense("x", 4, 5), g.random(5), 0.5), 5, 3),
    "Abs": lambda g: g.dense(g.Abs(g.dense("x", 4, 5)), 5, 3),
    "HardSigmoid": lambda g: g.dense(g.HardSigmoid(g.dense("x", 4, 5), alpha=1 / 6), 5, 3),
    "Tanh": lambda g: g.dense(g.Tanh(g.dense(g.Tanh(g.dense("x", 4, 5)), 5, 4)), 4, 3),
    "Sigmoid between layers": lambda g: g.dense(g.Sigmoid(g.network(5)), 5, 3),
    "Scaler": lambda g: g.network(3, g.Scaler("x", offset=g.floats(4), scale=g.floats(4))),
    "Scaler for all": lambda g: g.network(3, g.Scaler("x", offset=[2.0], scale=[0.25])),
    "arithmetic": lambda g: g.network(3, g.Neg(g.Div(g.Sub(g.random(4), g.Mul(2.5, "x")), g.random(4)))),
    "sums of branches": lambda g: g.Sub(g.Add(g.dense("x", 4, 3), g.dense("x", 4, 3)), g.dense("x", 4, 3)),
    "Keras' Normalization": keras_normalization,
    "BatchNormalization before Relu": lambda g: g.dense(g.Relu(batch_norm(g, g.dense("x", 4, 5), 5)), 5, 3),
    "BatchNormalization after Relu": lambda g: batch_norm(g, g.Relu(g.dense("x", 4, 3)), 3, epsilon=0.1),
    "pass-throughs": lambda g: g.Identity(g.network(3, g.Dropout(g.Cast("x", to=TensorProto.FLOAT)))),
    "Imputer": lambda g: g.network(
        3, g.Imputer("x", imputed_value_floats=[1.0], replaced_value_float=np.nan)
    ),
    "reshaping": lambda g: g.network(3, g.Flatten(g.Squeeze(g.Reshape("x", ints(0, 1, 2, 2)), ints(1)))),
    "PyTorch's view": pytorch_view,
    "ColumnTransformer": column_transformer,
}


@pytest.mark.parametrize("name", BODIES)
def test_scores_equal_onnxruntime_s(tmp_path, name):
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", BODIES[name](graph))
    expected = np.reshape(run_rows(path, ROWS)[0], (len(ROWS), 3))
    model = import_onnx(path)
    np.testing.assert_allclose(model.scores(ROWS), expected, atol=1e-5 * np.abs(expected).max())
    assert (model.head, model.classes, len(model.features)) == ("softmax", ("0", "1", "2"), FEATURES)


@pytest.mark.parametrize(
    ("shape", "body"),
    [
        ((1, 4), lambda g: g.network(3)),
        ((None, None), lambda g: g.network(3, g.Identity("x"))),
        (("N", 2, 2), lambda g: g.network(3, g.Flatten(batch_norm(g, "x", 2)))),
        ((4,), lambda g: g.MatMul("x", g.random(4, 3))),
        ((4, "N"), lambda g: g.Gemm("x", g.random(4, 3), transA=1)),
        ((4, 1), lambda g: g.MatMul(g.random(3, 4), "x")),
    ],
)
def test_shapes_of_input(tmp_path, shape, body):
    graph = Graph(shape)
    path = graph.save(tmp_path / "model.onnx", body(graph))
    expected = np.reshape(run_rows(path, ROWS)[0], (len(ROWS), 3))
    np.testing.assert_allclose(import_onnx(path).scores(ROWS), expected, atol=1e-3)


def test_a_fixed_batch_and_several_inputs(tmp_path):
    graph = Graph((200, 3))
    graph.inputs.append(helper.make_tensor_value_info("y", TensorProto.FLOAT, (200,)))
    both = graph.Concat(graph.Reshape("y", ints(200, -1)), "x", axis=1)
    path = graph.save(tmp_path / "model.onnx", graph.network(3, both))
    expected = onnxruntime.InferenceSession(path).run(None, {"x": ROWS[:, :3], "y": ROWS[:, 3]})[0]
    np.testing.assert_allclose(import_onnx(path).scores(ROWS), expected, atol=1e-3)


def test_operators_are_read_as_their_own_opset_defines_them(tmp_path):
    """PyTorch's `x.view(x.size(0), -1)` and `relu6`, from when axes and ends were attributes."""
    g = Graph(opset=9)
    rows = g.Unsqueeze(g.Gather(g.Shape("x"), np.int64(0)), axes=[0])
    flat = g.Reshape("x", g.Concat(rows, ints(-1), axis=0))
    path = g.save(tmp_path / "model.onnx", g.network(3, g.Clip(flat, min=0.0, max=6.0)))
    np.testing.assert_allclose(import_onnx(path).scores(ROWS), np.vstack(run_rows(path, ROWS)[0]), atol=1e-4)


def linear(g, rows, transform, classes):
    weights, bias = g.random(abs(rows), 4), g.random(abs(rows))
    if rows < 0:  # scikit-learn writes two classes as a score and its negative.
        weights, bias = np.vstack([-weights, weights]), np.hstack([-bias, bias])
    names = {"classlabels_strings" if isinstance(classes[0], str) else "classlabels_ints": classes}
    numbers = {"coefficients": weights.ravel().tolist(), "intercepts": bias.tolist()}
    return g.LinearClassifier("x", outputs=2, post_transform=transform, **names, **numbers)


def svm(g, classes=(3, 7), kernel="LINEAR", **attributes):
    count = len(classes)
    return g.SVMClassifier(
        "x",
        outputs=2,
        classlabels_ints=classes,
        kernel_type=kernel,
        kernel_params=[0.5, 0.0, 3.0],
        vectors_per_class=[2] * count,
        support_vectors=g.floats(8 * count),
        coefficients=g.floats(2 * count * (count - 1)),
        rho=g.floats(count * (count - 1) // 2),
        **attributes,
    )


def liblinear(g, **attributes):
    numbers = {"coefficients": g.floats(12), "rho": [0.5], "kernel_params": [0.0, 0.0, 0.0]}
    return g.SVMClassifier("x", outputs=2, classlabels_ints=[4, 5, 6], **numbers, **attributes)


def named(g, probabilities, classes):
    index = g.ArgMax(probabilities, axis=1)
    return g.Reshape(g.ArrayFeatureExtractor(np.array(classes), index), ints(-1))


def sklearn_binary(g):
    positive = g.Sigmoid(g.network(1))
    both = g.Concat(g.Sub(1.0, positive), positive, axis=1)
    return [g.Cast(named(g, both, [-1, 1]), to=TensorProto.INT64), both]


def sklearn_multiclass(g):
    probabilities = g.Softmax(g.network(3))
    return [named(g, probabilities, ["pin", "bolt", "nut"]), probabilities]


def normalized(g):
    label, scores = linear(g, -1, "LOGISTIC", [0, 1])
    return [label, g.Normalizer(scores, norm="L1")]


def thresholded(g):
    probability = g.Sigmoid(g.network(1))
    return [g.Cast(g.Greater(probability, 0.5), to=TensorProto.INT64), probability]


def rounded(g):
    probability = g.Sigmoid(g.network(1))
    return [g.Cast(g.Round(probability), to=TensorProto.INT64), probability]


def with_temperature(g):
    logits = g.network(3)
    return [g.ArgMax(logits, axis=1), g.Softmax(g.Div(logits, 2.5))]


def cut_elsewhere(g):
    logit = g.network(1)
    return [g.Cast(g.Greater(logit, 1.0), to=TensorProto.INT64), g.Sigmoid(g.Mul(logit, 0.5))]


def one_against_the_rest(g):
    scores = g.dense("x", 4, 3)
    return [g.ArgMax(g.LpNormalization(g.Sigmoid(scores), p=1), axis=1), scores]


def without_bias(g):
    """Every neuron is off for many rows, so that the two scores tie."""
    return g.MatMul(g.Relu(g.MatMul("x", g.random(4, 2))), np.array([[1.0, -1.0], [-1.0, 1.0]]))


LABELLED = {
    "scikit-learn's binary MLP": (sklearn_binary, "sigmoid", True),
    "scikit-learn's MLP": (sklearn_multiclass, "softmax", True),
    "threshold": (thresholded, "sigmoid", True),
    "sign": (lambda g: g.Cast(g.GreaterOrEqual(g.network(1), 1.0), to=TensorProto.INT64), "sigmoid", False),
    "ArgMax": (lambda g: g.ArgMax(g.network(3), axis=-1, keepdims=0), "softmax", False),
    "ArgMax with ties": (lambda g: g.ArgMax(without_bias(g), axis=1), "sigmoid", False),
    "ties to the last": (lambda g: g.ArgMax(without_bias(g), axis=1, select_last_index=1), "sigmoid", False),
    "LogSoftmax": (lambda g: g.ArgMax(g.LogSoftmax(g.network(3)), axis=1), "softmax", False),
    "one against the rest": (one_against_the_rest, "margin", True),
    "PyTorch's sigmoid().round()": (rounded, "sigmoid", True),
    "a temperature that the label skips": (with_temperature, "softmax", True),
    "a label that is not cut at one half": (cut_elsewhere, "sigmoid", True),
    "logistic regression": (lambda g: linear(g, -1, "LOGISTIC", ["no", "yes"]), "sigmoid", True),
    "normalized": (normalized, "sigmoid", True),
    "multinomial": (lambda g: linear(g, 3, "SOFTMAX", [5, 2, 9]), "softmax", True),
    "multinomial of two": (lambda g: linear(g, 2, "SOFTMAX", [0, 1]), "sigmoid", True),
    "LinearSVC": (lambda g: linear(g, -1, "NONE", [0, 1]), "margin", True),
    "LinearSVC of three": (lambda g: linear(g, 3, "NONE", [0, 1, 2]), "margin", True),
    "a lone linear score": (lambda g: linear(g, 1, "NONE", [4, 8]), "margin", True),
    "a lone linear logit": (lambda g: linear(g, 1, "LOGISTIC", [4, 8]), "sigmoid", True),
    "a lone score under SOFTMAX": (lambda g: linear(g, 1, "SOFTMAX", [4, 8]), "margin", True),
    "opposite scores under SOFTMAX": (lambda g: linear(g, -1, "SOFTMAX", [4, 8]), "sigmoid", True),
    "SVC": (svm, "margin", False),
    "SVC with probabilities": (lambda g: svm(g, prob_a=[-2.0], prob_b=[0.7]), "sigmoid", False),
    "SVM without vectors": (liblinear, "margin", True),
    "SVM under SOFTMAX": (lambda g: liblinear(g, post_transform="SOFTMAX"), "softmax", True),
}


def shown(model, rows):
    """What the model's head makes of its scores."""
    scores = model.scores(rows)
    return {"sigmoid": sigmoid, "softmax": softmax, "margin": np.asarray}[model.head](scores)


@pytest.mark.parametrize("name", LABELLED)
def test_labels_equal_onnxruntime_s(tmp_path, name):
    build, head, comparable = LABELLED[name]
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", build(graph))
    outputs, model = run_rows(path, ROWS), import_onnx(path)
    labels = [str(label) for label in np.ravel(outputs[0])]
    assert len(set(labels)) > 1
    assert [model.classes[index] for index in model.predict(ROWS)] == labels
    assert model.head == head
    if comparable:
        ours = shown(model, ROWS)
        np.testing.assert_allclose(ours, np.vstack(outputs[1])[:, -ours.shape[1] :], atol=1e-4)


@pytest.mark.parametrize(("name", "column", "error"), [("SVC", 0, 1e-4), ("SVC with probabilities", 1, 5e-3)])
def test_an_svc_s_scores_equal_onnxruntime_s(tmp_path, name, column, error):
    """It gives the margins the other way round, and stops iterating on a probability within 0.005."""
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", LABELLED[name][0](graph))
    expected = np.vstack(run_rows(path, ROWS)[1])[:, column]
    np.testing.assert_allclose(shown(import_onnx(path), ROWS)[:, 0], expected, atol=error)


def test_a_rounded_probability_alone_is_a_label(tmp_path):
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", graph.Round(graph.Sigmoid(graph.network(1))))
    expected = np.ravel(run_rows(path, ROWS)[0])
    assert set(expected) == {0, 1} and np.array_equal(import_onnx(path).predict(ROWS), expected)


PROBABILITIES = {
    "the Exp of a LogSoftmax": lambda g: g.Exp(g.LogSoftmax(g.network(3))),
    "Sigmoid": lambda g: g.Sigmoid(g.network(1)),
    "Softmax": lambda g: g.Softmax(g.network(3)),
    "Softmax of two": lambda g: g.Softmax(g.network(2), axis=1),
    "its second column": lambda g: g.Gather(g.Softmax(g.network(2)), ints(1), axis=1),
}


@pytest.mark.parametrize("opset", [9, 17])
@pytest.mark.parametrize("name", PROBABILITIES)
def test_probabilities_equal_onnxruntime_s(tmp_path, name, opset):
    graph = Graph(opset=opset)
    path = graph.save(tmp_path / "model.onnx", PROBABILITIES[name](graph))
    ours = shown(import_onnx(path), ROWS)
    np.testing.assert_allclose(ours, np.vstack(run_rows(path, ROWS)[0])[:, -ours.shape[1] :], atol=1e-4)


def zip_map(g):
    return g.ZipMap(g.Softmax(g.network(3)), classlabels_strings=["a", "b", "c"])


def test_zip_map_names_the_classes(tmp_path):
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", zip_map(graph))
    model = import_onnx(path)
    expected = [max(row[0], key=row[0].get) for row in run_rows(path, ROWS)[0]]
    assert [model.classes[index] for index in model.predict(ROWS)] == expected


def test_every_operator_has_a_test():
    graph = Graph()
    for build in [
        *BODIES.values(),
        *PROBABILITIES.values(),
        zip_map,
        *(case[0] for case in LABELLED.values()),
    ]:
        build(graph)
    in_test_trees = {"TreeEnsemble", "TreeEnsembleClassifier"}
    in_test_regressors = {"LinearRegressor", "SVMRegressor", "TreeEnsembleRegressor"}
    tested = {node.op_type for node in graph.nodes} | in_test_trees | in_test_regressors
    assert tested == {*OPERATORS, *CONSTANT_OPERATORS}


def residual(g):
    return g.dense(g.Add("x", g.Relu(g.dense("x", 4, 4))), 4, 3)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda g: g.dense(g.Tanh(g.Elu(g.network(5))), 5, 3), "uses Elu, which cannot"),
        (lambda g: g.Clip(g.network(3), 2.0, 1.0), "Clip has a lower end that is not below"),
        (lambda g: g.network(3, g.Div("x", ints(4))), "Div divides integers"),
        (lambda g: g.Normalizer(g.LogSoftmax(g.network(3)), norm="MAX"), "Normalizer is not linear"),
        (lambda g: g.Gather(g.LogSoftmax(g.network(3)), ints(0, 1), axis=1), "Gather keeps only some"),
        (lambda g: g.dense(g.Softmax(g.network(5)), 5, 3), "Gemm follows a Softmax"),
        (lambda g: g.Mul(g.Sigmoid(g.network(1)), 100.0), "never negative"),
        (lambda g: g.network(3, g.Mul("x", "x")), "Mul needs a constant"),
        (lambda g: g.network(3, g.Div(1.0, "x")), "Div needs a constant"),
        (lambda g: g.network(3, g.Div("x", 0.0)), "Div divides by zero"),
        (lambda g: g.network(3, g.Sqrt("x")), "Sqrt is not linear"),
        (lambda g: g.network(3, g.Normalizer("x", norm="L2")), "Normalizer is not linear"),
        (lambda g: g.Cast(g.network(3), to=TensorProto.INT32), "Cast rounds"),
        (lambda g: g.network(3, g.Dropout("x", 0.5, np.True_)), "Dropout is in training mode"),
        (lambda g: batch_norm(g, "x", 4, training_mode=1), "BatchNormalization is in training mode"),
        (lambda g: g.Imputer("x", imputed_value_floats=[1.0], replaced_value_float=-1.0), "Imputer replaces"),
        (residual, "Add joins branches"),
        (lambda g: g.Softmax(g.network(3), axis=0), "Softmax does not run along"),
        (lambda g: g.Softmax(g.network(1)), "Softmax is applied to a single score"),
        (lambda g: g.Gather(g.Softmax(g.network(3)), ints(0, 1), axis=1), "Gather keeps only some"),
        (lambda g: g.ArgMax(g.network(3)), "ArgMax does not run along"),
        (lambda g: g.Greater(g.Sigmoid(g.network(1)), 0.75), "threshold of 0.75"),
        (lambda g: g.Greater(g.Sigmoid(g.network(3)), 0.5), "several labels"),
        (lambda g: g.Round(g.network(1)), "Round is not linear"),
        (lambda g: g.Exp(g.network(3)), "Exp is not linear"),
        (lambda g: g.Max(g.network(3), g.network(3)), "Max needs a constant"),
        (lambda g: g.Sigmoid(g.network(2)), "a sigmoid of its own"),
        (lambda g: linear(g, 2, "LOGISTIC", [0, 1]), "a sigmoid of its own"),
        (lambda g: g.ZipMap(g.network(2), classlabels_strings=[b"gr\xfcn", b"rot"]), "not UTF-8"),
        (lambda g: g.Relu(g.network(1)), "not a classifier"),
        (lambda g: [g.Softmax(g.network(3)), g.Softmax(g.network(3))], "outputs .* differ"),
        (lambda g: svm(g, kernel="RBF"), "SVMClassifier has the kernel RBF"),
        (lambda g: svm(g, classes=(0, 1, 2)), "SVMClassifier votes between pairs"),
        (lambda g: linear(g, 3, "PROBIT", [0, 1, 2]), "LinearClassifier has the post_transform PROBIT"),
        (lambda g: g.dense("x", 5, 3), "Gemm has inputs or attributes that do not fit"),
        (lambda g: g.Relu("absent"), "Relu has inputs"),
        (lambda g: g.MatMul("x", np.full((4, 3), np.nan)), "finite"),
        (lambda g: g.dense("x", 4, 257), "too many classes: 257"),
    ],
)
def test_what_has_no_circuit_is_refused_by_name(tmp_path, build, cause):
    graph = Graph()
    with pytest.raises(InputError, match=rf"model\.onnx: .*{cause}"):
        import_onnx(graph.save(tmp_path / "model.onnx", build(graph)))


def test_weights_in_an_external_file(tmp_path):
    graph = Graph()
    external = {"save_as_external_data": True, "location": "weights.data", "size_threshold": 0}
    path = graph.save(tmp_path / "model.onnx", graph.network(3), **external)
    np.testing.assert_allclose(import_onnx(path).scores(ROWS), np.vstack(run_rows(path, ROWS)[0]), atol=1e-4)
    weights = tmp_path / "weights.data"
    weights.write_bytes(weights.read_bytes()[:50])
    with pytest.raises(InputError, match="weights"):
        import_onnx(path)
    weights.unlink()
    with pytest.raises(InputError, match=r"external weights .*weights\.data"):
        import_onnx(path)


def test_damaged_and_oversized_files(tmp_path):
    graph = Graph()
    path = graph.save(tmp_path / "model.onnx", graph.network(3))
    model, whole = onnx.load(path), path.read_bytes()
    model.graph.initializer[0].dims[:] = [3000, 1000]
    cases = [(b"", "empty"), (b"a,b\n1,2\n", "not an ONNX"), (whole[:150], "damaged")]
    for content, cause in [*cases, (model.SerializeToString(), "too many weights: 3,000,000")]:
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            import_onnx(path)
    with pytest.raises(InputError, match="no such file"):
        import_onnx(tmp_path / "absent.onnx")


def test_a_missing_package_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(MissingToolError, match="pip install onnx"):
        import_onnx("model.onnx")


@pytest.mark.parametrize(
    "name",
    [
        *("keras_jet", "tf2onnx_iris", "torch_iris"),
        *("skl_forest_iris", "skl_logreg_iris", "skl_mlp_binary", "skl_svc_linear"),
    ],
)
def test_real_exporters_files(data_dir, name):
    path = data_dir / "models" / f"{name}.onnx"
    model = import_onnx(path)
    rows = random_rows(1000, len(model.features)) + 1
    *labels, scores = run_rows(path, rows)
    scores = np.vstack([list(row[0].values()) if isinstance(row, list) else row for row in scores])
    clear = np.diff(np.sort(scores)[:, -2:])[:, 0] > 1e-6  # onnxruntime's float32 sums decide a tied vote
    expected = np.ravel(labels) if labels else scores.argmax(axis=1)
    assert len(set(expected)) > 1
    assert np.array_equal(model.predict(rows)[clear], expected[clear])
    ours = model.scores(rows) if name == "torch_iris" else shown(model, rows)  # which ends in logits
    theirs = scores[:, :1] if name == "skl_svc_linear" else scores[:, -ours.shape[1] :]
    np.testing.assert_allclose(ours, theirs, atol=1e-4)

"""From generated code to the model's lines, on files that have the form of Inductor's."""

import sys

KEY = "cab" + "x" * 49
MODEL = """\
def forward(x):
    h = first(x)
    h = gelu(h)
    h = h * 2
    return second(h)
"""
GENERATED = """\
import cuda, types
async_compile = types.SimpleNamespace(triton=lambda: types.SimpleNamespace(run=cuda.launch))
extern_kernels = types.SimpleNamespace(mm=lambda *_: cuda.launch())
arg0_1 = arg1_1 = buf0 = None

# Topologically Sorted Source Nodes: [h_1, h_2], Original ATen: [aten.gelu, aten.mul]
#   %buf0 : Tensor "f32[8, 8]" = PlaceHolder[target=buf0]
#   %erf : Tensor = call_function[target=torch.ops.aten.erf.default](args = (%mm,))
#   %mul : Tensor = call_function[target=torch.ops.aten.mul.Tensor](args = (%mm, %erf))
#   %mul_1 : Tensor = call_function[target=torch.ops.aten.mul.Tensor](args = (%mul, 2))
#   %neg : Tensor = call_function[target=torch.ops.aten.neg.default](args = (%arg1_1,))
#   %mm_1 : Tensor = call_function[target=torch.ops.aten.mm.default](args = (%mul_1, %neg))
triton_poi_fused_0 = async_compile.triton()

# Topologically Sorted Source Nodes: [h], Original ATen: [aten.t, aten.mm]
extern_kernels.mm(arg0_1)
# Topologically Sorted Source Nodes: [h_3, h_4], Original ATen: [aten.gelu, aten.mul]
stream0 = 0
triton_poi_fused_0.run()
# Topologically Sorted Source Nodes: [other], Original ATen: [aten.relu]
triton_poi_fused_0.run()
# Topologically Sorted Source Nodes: [linear_1], Original ATen: [aten.mm]
extern_kernels.mm(buf0, arg1_1)
# Topologically Sorted Source Nodes: [linear_2], Original ATen: [aten.mm]
extern_kernels.mm(buf0)
"""
GRAPH = """\
class GraphModule(torch.nn.Module):
    def forward(self, arg0_1: "f32[8, 8]", arg1_1: "f32[8, 8]"):
        # File: {0}:2 in forward, code: h = first(x)
        mm: "f32[8, 8]" = torch.ops.aten.mm.default(arg0_1, arg0_1);  arg0_1 = None

        # File: {0}:3 in forward, code: h = gelu(h)
        erf: "f32[8, 8]" = torch.ops.aten.erf.default(mm)
        mul: "f32[8, 8]" = torch.ops.aten.mul.Tensor(mm, erf)

        # File: {0}:4 in forward, code: h = h * 2
        mul_1: "f32[8, 8]" = torch.ops.aten.mul.Tensor(mul, 2)

        # File: {0}:5 in forward, code: return second(h)
        mm_1: "f32[8, 8]" = torch.ops.aten.mm.default(mul_1, arg1_1)
        return (mm_1,)
"""


def launches(runner, model_text):
    model = runner.write("model.py", model_text)
    generated = runner.write(f"cache/ab/{KEY}.py", GENERATED)
    runner.write("cache/fxgraph/aa/a/other", "\0cothers\0" + GRAPH.format("other.py"))
    runner.write("cache/fxgraph/bb/b/entry", f"\0{KEY}\0{GRAPH.format(model)}")
    (kernel,) = runner.profile([sys.executable, generated])["kernels"]
    found = []
    for caller in kernel["callers"]:
        in_model = [each["line"] for each in caller["frames"] if each["file"] == str(model)]
        in_generated = caller["frames"][-1]["line"]
        found.append((in_generated, caller["operator"], *in_model))
    return sorted(found)


def test_a_launch_leads_to_the_model_only_where_that_is_certain(runner):
    assert launches(runner, MODEL) == [
        (16, "aten::mm", 2),
        (19, "aten::erf, aten::mul", 3),
        (21, "aten::relu"),
        (23, "aten::mm", 5),
        (25, "aten::mm"),
    ]


def test_lines_that_have_moved_since_the_graph_was_cached_are_found_by_their_text(runner):
    edited = "\n" * 10 + MODEL.replace("second(h)", "second(h)  # Edited.")
    assert [each[2:] for each in launches(runner, edited)] == [(12,), (13,), (), (), ()]

"""Textures and surfaces, against the formulas of the CUDA programming guide.

A filter's weights have 8 bits. The coordinates here need no more than 4 on each axis, so a result
is exact but for the rounding of floats. One test has coordinates that need more.
"""

import gc

import numpy as np
import pytest

import headrace as hr
from headrace.texture import (
    MipmappedArrayOptions,
    OpaqueArrayOptions,
    ResourceDescriptor,
    TextureObjectOptions,
)
from support import cached_per_device, delay

SOURCE = """
#define SAMPLE(name, T, call) __global__ void name(cudaTextureObject_t t, const float4 *at, T *out) { \\
    float4 p = at[blockIdx.x]; out[blockIdx.x] = call; }
SAMPLE(sample1, float, tex1D<float>(t, p.x))
SAMPLE(sample2, float, tex2D<float>(t, p.x, p.y))
SAMPLE(sample3, float, tex3D<float>(t, p.x, p.y, p.z))
SAMPLE(level, float, tex2DLod<float>(t, p.x, p.y, p.z))
SAMPLE(slope, float, tex2DGrad<float>(t, p.x, p.y, make_float2(p.z, 0), make_float2(0, p.w)))
SAMPLE(gather, float4, tex2Dgather<float4>(t, p.x, p.y, 1))
SAMPLE(shorts, short2, tex2D<short2>(t, p.x, p.y))
SAMPLE(fetch, float, tex1Dfetch<float>(t, p.x))
SAMPLE(layer, float, tex2DLayered<float>(t, p.x, p.y, 0))
__global__ void from_table(const cudaTextureObject_t *t, float *out) { *out = tex1D<float>(*t, 0.5f); }
template <class T> __global__ void shift(cudaSurfaceObject_t from, cudaSurfaceObject_t to, int clamps) {
    int x = threadIdx.x * sizeof(T), y = threadIdx.y;
    T value = clamps ? surf2Dread<T>(from, x + sizeof(T), y - 1, cudaBoundaryModeClamp)
                     : surf2Dread<T>(from, x + sizeof(T), y - 1, cudaBoundaryModeZero);
    surf2Dwrite(value, to, x, y);
}"""
code = cached_per_device(lambda: hr.compile(SOURCE))


def random(*shape, dtype="float32"):
    return np.random.default_rng(shape).integers(0, 100, shape).astype(dtype)


def upload(values, channels=1, is_surface=False):
    shape = values.shape[: values.ndim - (channels > 1)][::-1]
    array = hr.Device().create_opaque_array(
        OpaqueArrayOptions(shape, values.dtype, channels, is_surface)
    )
    array.copy_from(values)
    return array


def texture_of(source, **options):
    resource = (
        source
        if isinstance(source, ResourceDescriptor)
        else ResourceDescriptor.from_opaque_array(source)
    )
    return hr.Device().create_texture_object(
        resource=resource, options=TextureObjectOptions(**options)
    )


def sample(name, texture, points, dtype="float32", channels=1):
    at = np.zeros((len(points), 4), "float32")
    at[:, : len(points[0])] = points
    out = hr.empty((len(at), channels), dtype)
    code().get_kernel(name)(texture, hr.to_device(at), out, grid=len(at), block=1)
    return out.numpy().squeeze(1) if channels == 1 else out.numpy()


def expected_at(values, point, mode, is_linear):
    padding = {"clamp": "edge", "border": "constant", "wrap": "wrap", "mirror": "symmetric"}[mode]
    values = np.pad(values.astype("float64"), 16, padding)
    for at in point[::-1]:
        index, weight = divmod(at + 16 - 0.5 * is_linear, 1)
        values = values[int(index)] + weight * is_linear * (
            values[int(index) + 1] - values[int(index)]
        )
    return values


@pytest.mark.parametrize(
    ("point", "weights"),
    [
        ((237, 122, 98), [6, 76, 6, 70, 4, 48, 3, 43]),
        ((38, 218, 88), [21, 4, 122, 21, 11, 2, 64, 11]),
        ((115, 217, 186), [6, 5, 33, 26, 16, 13, 86, 71]),
    ],
)
def test_a_filter_rounds_its_weights_as_an_h100_does(device, point, weights):
    corners = np.eye(8, dtype="float32").reshape(8, 2, 2, 2)
    textures = [texture_of(upload(each), filter_mode="linear") for each in corners]
    found = [sample("sample3", each, [0.5 + np.array(point) / 256])[0] * 256 for each in textures]
    assert found == weights


@pytest.mark.parametrize("shape", [(8,), (4, 8), (2, 4, 8)])
@pytest.mark.parametrize("mode", ["clamp", "border", "wrap", "mirror"])
@pytest.mark.parametrize("filter_mode", ["point", "linear"])
def test_address_modes_and_filters(device, shape, mode, filter_mode):
    values, grain = random(*shape), 4 if len(shape) == 3 else 16
    points = np.random.default_rng(1).integers(-10 * grain, 14 * grain, (200, len(shape))) / grain
    is_normalized = mode in ("wrap", "mirror")
    texture = texture_of(
        upload(values), address_mode=mode, filter_mode=filter_mode, normalized_coords=is_normalized
    )
    found = sample(
        f"sample{len(shape)}", texture, points / shape[::-1] if is_normalized else points
    )
    expected = [expected_at(values, point, mode, filter_mode == "linear") for point in points]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_weight_is_rounded_to_8_bits(device):
    texture = texture_of(upload(np.array([0, 256], "float32")), filter_mode="linear")
    fractions = np.random.default_rng(1).random(200).astype("float32")
    assert (sample("sample1", texture, 0.5 + fractions[:, None]) == np.round(fractions * 256)).all()


@pytest.mark.parametrize(
    ("dtype", "scale"), [("uint8", 255), ("int8", 127), ("uint16", 65535), ("float16", 1)]
)
def test_narrow_elements_read_as_floats(device, dtype, scale):
    values = random(8, dtype=dtype)
    texture = texture_of(upload(values), read_mode="normalized_float")
    np.testing.assert_allclose(
        sample("sample1", texture, np.arange(8)[:, None]), values / scale, atol=2e-5
    )


def test_channels_gathers_and_borders(device):
    pairs = random(4, 4, 2, dtype="int16") - 50
    assert (
        sample("shorts", texture_of(upload(pairs, 2)), [(3, 1)], "int16", 2) == pairs[1, 3]
    ).all()
    texture = texture_of(
        upload(pairs.astype("float32"), 2), address_mode="border", border_color=(7, 8, 9, 10)
    )
    assert (
        sample("gather", texture, [(2, 3)], channels=4)[0].tolist()
        == pairs[[3, 3, 2, 2], [1, 2, 2, 1], 1].tolist()
    )
    assert sample("sample2", texture, [(-1, 0)]) == 7


@pytest.mark.parametrize(
    ("between", "expected"), [("point", [0, 0, 1, 2, 3]), ("linear", [0, 0.25, 0.75, 2, 3])]
)
def test_levels(device, between, expected):
    mipmap = device.create_mipmapped_array(MipmappedArrayOptions((8, 8), "float32", 1, 4))
    for level in range(4):
        mipmap.get_level(level).copy_from(np.full((8 >> level, 8 >> level), level, "float32"))
    resource = ResourceDescriptor.from_mipmapped_array(mipmap)
    options = {
        "max_mipmap_level_clamp": 3,
        "disable_trilinear_optimization": True,
        "normalized_coords": True,
    }
    texture = texture_of(resource, mipmap_filter_mode=between, **options)
    assert (
        sample("level", texture, [(0.5, 0.5, level) for level in (-1, 0.25, 0.75, 2, 9)]).tolist()
        == expected
    )
    np.testing.assert_allclose(sample("slope", texture, [(0.5, 0.5, 0.5, 0.125)]), 2, atol=0.1)


def test_linear_and_pitched_memory(device):
    values = random(4, 16)
    memory = hr.to_device(values)
    line = texture_of(ResourceDescriptor.from_linear(memory, format="float32", num_channels=1))
    assert sample("fetch", line, [(-1,), (17,), (64,)]).tolist() == [0, values[1, 1], 0]
    sizes = {"format": "float32", "num_channels": 1, "width": 5, "height": 4}
    rows = texture_of(ResourceDescriptor.from_pitch2d(memory, pitch_bytes=64, **sizes))
    assert sample("sample2", rows, [(2, 3), (9, 1)]).tolist() == [values[3, 2], values[1, 4]]
    with pytest.raises(ValueError, match="pitch must be a multiple of 32"):
        texture_of(ResourceDescriptor.from_pitch2d(memory, pitch_bytes=20, **sizes))
    with pytest.raises(ValueError, match="address must be a multiple of 512"):
        texture_of(ResourceDescriptor.from_linear(memory[1:], format="float32", num_channels=1))


def surface_of(array):
    return hr.Device().create_surface_object(resource=ResourceDescriptor.from_opaque_array(array))


@pytest.mark.parametrize(
    ("name", "dtype", "channels"),
    [
        ("char", "int8", 1),
        ("uchar2", "uint8", 2),
        ("float", "float32", 1),
        ("short4", "int16", 4),
        ("int4", "int32", 4),
    ],
)
@pytest.mark.parametrize("padding", ["edge", "constant"])
def test_surfaces(device, name, dtype, channels, padding):
    values = random(4, 8, channels, dtype=dtype)
    source, target = (upload(values.squeeze(), channels, True) for _ in range(2))
    code().get_kernel(f"shift<{name}>")(
        surface_of(source), surface_of(target), padding == "edge", grid=1, block=(8, 4)
    )
    expected = np.pad(values, [(1, 0), (0, 1), (0, 0)], padding)[:-1, 1:]
    assert (target.copy_to(np.empty_like(values)) == expected).all()


@pytest.mark.parametrize("way", ["argument", "handle", "table"])
@pytest.mark.parametrize("is_captured", [False, True])
def test_a_launch_orders_and_keeps_a_texture(device, way, is_captured):
    first, second = device.create_stream(), device.create_stream()
    array, out, at = upload(np.zeros(1, "float32")), hr.zeros(1, "float32"), hr.zeros(4, "float32")
    texture, ones = texture_of(array), hr.to_device(np.ones(1, "float32"))
    table = hr.to_device(np.array([texture.handle], "uint64"))
    kernel = code().get_kernel("from_table" if way == "table" else "sample1")
    given = {"argument": (texture, at), "handle": (texture.handle, at), "table": (table,)}[way]
    if is_captured:
        with device.create_graph_builder() as builder:
            kernel(*given, out, grid=1, block=1)
        graph = builder.complete()
        texture.close()
    delay(first)
    array.copy_from(ones, stream=first)
    graph.launch(second) if is_captured else kernel(*given, out, grid=1, block=1, stream=second)
    texture.close()
    array.close()
    gc.collect()
    assert out.numpy() == 1


def test_a_copy_to_an_array_can_be_captured(device):
    array, values, back = (
        upload(random(3, 5)),
        hr.to_device(random(3, 5) + 1),
        hr.zeros((3, 5), "float32"),
    )
    with device.create_graph_builder() as builder:
        array.copy_from(values)
        array.copy_to(back)
    builder.complete().launch()
    assert (back.numpy() == values.numpy()).all()


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda: upload(random(4, dtype="float64")), ValueError, "format must be one of"),
        (lambda: upload(random(4, 3), 3), ValueError, "1, 2 or 4"),
        (lambda: upload(random(1 << 20)), ValueError, "the width is 1048576"),
        (lambda: upload(random(4)).copy_from(random(3)), ValueError, "at least as many"),
        (lambda: upload(random(4)).copy_from(random(4, dtype="int32")), TypeError, "holds float32"),
        (lambda: surface_of(upload(random(4))), ValueError, "is_surface_load_store"),
        (
            lambda: texture_of(upload(random(4, dtype="uint8")), filter_mode="linear"),
            ValueError,
            "gives floats",
        ),
        (
            lambda: hr.Device().create_mipmapped_array(MipmappedArrayOptions((8,), "uint8", 1, 5)),
            ValueError,
            "at most 4 levels",
        ),
    ],
)
def test_what_is_wrong_is_refused(device, action, error, message):
    with pytest.raises(error, match=message):
        action()


@pytest.mark.cpu
def test_the_cpu_device_names_what_goes_wrong(device):
    with pytest.raises(NotImplementedError, match=r"textures \(`tex.a2d"):
        code().get_kernel("layer")
    with pytest.raises(hr.DeviceError, match="not the handle of a live texture"):
        sample("sample1", 1 << 40, [(0,)])
    surface = surface_of(upload(random(4, 8), is_surface=True))
    code().get_kernel("shift<float>")(surface, surface, 0, grid=1, block=(9, 1))
    with pytest.raises(hr.DeviceError, match="out-of-bounds surface access at x = 32"):
        device.sync()

"""Image files and resizing, against Pillow."""

import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

import ingot as ig


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def assert_near(actual, expected, levels):
    expected = np.atleast_3d(np.asarray(expected))
    assert actual.shape == expected.shape
    assert np.abs(np.asarray(actual).astype(int) - expected).max() <= levels


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("keyed", [False, True])
def test_png_is_read_as_it_looks_on_white(mode, keyed):
    image = Image.fromarray(noise(7, 11, 4)).convert(mode)
    data = saved(image, "PNG", **({"transparency": image.getpixel((2, 3))} if keyed and "A" not in mode else {}))
    on_white = Image.alpha_composite(
        Image.new("RGBA", image.size, "white"), Image.open(io.BytesIO(data)).convert("RGBA")
    )
    assert_near(ig.data.decode_image(data), on_white.convert("L" if mode[0] in "1L" else "RGB"), 1)


def test_sixteen_bits_read_as_eight_do():
    levels = noise(5, 6)
    assert_near(ig.data.decode_image(saved(Image.fromarray(levels.astype(np.uint16) * 257), "PNG")), levels, 0)


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_jpeg(mode, progressive):
    data = saved(Image.frombytes(mode, (21, 18), noise(18, 21, len(mode))), "JPEG", progressive=progressive)
    assert_near(ig.data.decode_image(data), Image.open(io.BytesIO(data)).convert("L" if mode == "L" else "RGB"), 2)


@pytest.mark.parametrize("name", ["turned.jpg", "turned.png"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(noise(6, 10, 3)).save(tmp_path / name, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(tmp_path / name))
    assert ig.data.read_image_shape(tmp_path / name) == (upright.height, upright.width, 3)
    assert_near(ig.data.read_image(tmp_path / name), upright, 2)
    assert_near(ig.data.read_image(tmp_path / name, (4, 7, 3)), upright.resize((7, 4), Image.Resampling.BILINEAR), 3)


@pytest.mark.parametrize("size", [(1, 1), (5, 40), (19, 23), (50, 7)])
def test_resizing(size):
    image = Image.fromarray(noise(19, 23, 3))
    expected = image.resize(size[::-1], Image.Resampling.BILINEAR)
    assert_near(ig.data.resized(np.asarray(image), (*size, 3)), expected, 1)
    assert_near(ig.data.resized(np.asarray(image), (*size, 1)), expected.convert("L"), 1)
    assert_near(ig.data.resized(np.asarray(expected.convert("L")), (*size, 3)), expected.convert("L").convert("RGB"), 0)


def test_a_large_jpeg_shrinks_as_a_small_one_does(tmp_path):
    Image.fromarray(noise(6, 8, 3)).resize((640, 480), Image.Resampling.BICUBIC).save(tmp_path / "photo.jpg")
    expected = Image.open(tmp_path / "photo.jpg").resize((32, 24), Image.Resampling.BILINEAR)
    assert_near(ig.data.read_image(tmp_path / "photo.jpg", (24, 32, 3)), expected, 4)


def test_fit_decodes_and_augments_a_folder_anew_in_each_epoch(tmp_path):
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/1.png").write_bytes(ig.data.to_png(noise(8, 8, 3)))
    (tmp_path / ".DS_Store").touch()
    folder = ig.data.ImageFolder(tmp_path)
    assert (folder.labels, folder.skipped) == (["cat"], [tmp_path / ".DS_Store"])
    examples = ig.data.augmented([ig.data.image_column(folder.files, (4, 4, 1))], colour=0.5)
    x = ig.input("x", ("batch", 4, 4, 1), ig.uint8)
    step = ig.compile([x], [ig.mean(x.astype(ig.float32))])

    def means():
        seen = []
        ig.fit(step, examples, epochs=3, after_epoch=lambda progress: seen.append(progress.loss))
        return seen

    assert means() == means()
    assert len(set(means())) == 3
    folder.files[0].write_bytes(folder.files[0].read_bytes()[:-20])
    with pytest.raises(ig.Error, match=r"1\.png: not a readable image: it is cut short"):
        means()

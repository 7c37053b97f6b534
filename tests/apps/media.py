"""Photos, clips and a camera's pictures, made with Pillow alone."""

import functools
import io
import struct

import numpy as np
from PIL import Image, ImageDraw

from examples import zoo


@functools.cache
def portrait():
    """The head and the shoulders of an astronaut."""
    return zoo.picture("astronaut", 640, 360, box=(0, 0, 512, 288))


def signs(tilts):
    """Each text below the one before, turned by so many degrees, on a transparent ground."""
    picture = Image.new("RGBA", (200, 80 * len(tilts)))
    for number, (text, degrees) in enumerate(tilts.items()):
        sign = Image.new("RGBA", (200, 80))
        ImageDraw.Draw(sign).text((100, 40), text, "black", anchor="mm", font_size=28)
        picture.paste(sign.rotate(degrees, Image.Resampling.BICUBIC), (0, 80 * number))
    return picture


def encoded(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def as_y4m(image):
    """A video of one frame, for Chromium's camera. Its values go from 16 to 235."""
    luma, *colours = image.convert("YCbCr").split()
    planes = [np.asarray(luma) * (219 / 255) + 16]
    planes += [(np.asarray(plane.reduce(2)) - 128.0) * (224 / 255) + 128 for plane in colours]
    header = f"YUV4MPEG2 W{image.width} H{image.height} F15:1 C420jpeg\nFRAME\n".encode()
    return header + b"".join(np.rint(plane).astype(np.uint8).tobytes() for plane in planes)


def _element(code, *contents):
    """An element of Matroska, by its hexadecimal id."""
    body = b"".join(x.to_bytes(4) if isinstance(x, int) else x for x in contents)
    return bytes.fromhex(code) + (1 << 56 | len(body)).to_bytes(8) + body


def as_webm(frames, milliseconds_a_frame=250):
    """A lossy WebP file is a key frame of VP8 behind a header, so it needs only a container."""
    e, (width, height) = _element, frames[0].size
    duration = struct.pack(">d", len(frames) * milliseconds_a_frame)
    info = e("1549A966", e("2AD7B1", 1_000_000), e("4489", duration))
    video = e("E0", e("B0", width), e("BA", height))
    pace = e("23E383", milliseconds_a_frame * 1_000_000)
    track = e("AE", e("D7", 1), e("73C5", 1), e("83", 1), e("86", b"V_VP8"), pace, video)
    blocks = [
        e("A3", struct.pack(">BhB", 0x81, n * milliseconds_a_frame, 0x80), key_frame)
        for n, frame in enumerate(frames)
        for key_frame in [encoded(frame, "WEBP", quality=95)[20:]]
    ]

    def head(cluster_start):
        cue = e("BB", e("B3", 0), e("B7", e("F7", 1), e("F1", cluster_start)))
        return info + e("1654AE6B", track) + e("1C53BB6B", cue)

    segment = e("18538067", head(len(head(0))), e("1F43B675", e("E7", 0), *blocks))
    return e("1A45DFA3", e("4282", b"webm"), e("4287", 2), e("4285", 2)) + segment

"""Files and images as data URLs, so that a page needs no other file."""

import base64
import io

from ..data.images import ImageLike, open_image

THUMBNAIL_SIZE = 200


def encode_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def encode_thumbnail(image: ImageLike) -> str:
    picture, jpeg = open_image(image, at_least=THUMBNAIL_SIZE), io.BytesIO()
    picture.thumbnail((THUMBNAIL_SIZE, THUMBNAIL_SIZE))
    picture.save(jpeg, "JPEG", quality=85)
    return encode_url("image/jpeg", jpeg.getvalue())

"""A text's embedding array as a picture."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from PIL import Image

from treemelt.core.text import printable

_ROW, _LABELS, _WIDTH = 16, 110, 768  # pixels
_LOW, _HIGH = np.array([31, 95, 160]), np.array([200, 70, 30])


@dataclass(frozen=True, repr=False)
class Heatmap:
    array: np.ndarray  # (tokens, width)
    tokens: list[str]

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.array, dtype, copy=copy)

    def svg(self, width: int = _WIDTH) -> Markup:
        """A row per token: blue below 0 and red above, saturating at the 98th percentile."""
        scaled = (self.array / (np.quantile(abs(self.array), 0.98) + 1e-12)).clip(-1, 1)[..., None]
        pixels = 255 + abs(scaled) * (np.where(scaled < 0, _LOW, _HIGH) - 255)
        png, height = io.BytesIO(), _ROW * len(self.tokens)
        Image.fromarray(pixels.astype(np.uint8)).save(png, "PNG")
        label = Markup('<text x="{}" y="{}">{}</text>')
        labels = (
            label.format(_LABELS - 6, _ROW * row + 12, printable(token)[:14])
            for row, token in enumerate(self.tokens)
        )
        return Markup(
            '<svg xmlns="http://www.w3.org/2000/svg" role="img" viewBox="0 0 {0} {1}" width="{0}" '
            'font-family="monospace" font-size="12" text-anchor="end"><title>Embeddings</title>'
            '<image x="{2}" width="{3}" height="{1}" preserveAspectRatio="none" '
            'style="image-rendering:pixelated" href="data:image/png;base64,{4}"/>{5}</svg>'
        ).format(
            _LABELS + width,
            height,
            _LABELS,
            width,
            base64.b64encode(png.getvalue()).decode(),
            Markup().join(labels),
        )

    def __repr__(self) -> str:
        return f"<Heatmap of {self.array.shape[0]} tokens by {self.array.shape[1]}>"

    def _repr_svg_(self) -> str:
        return str(self.svg())

"""Learn an edge filter by gradient descent. The tensors stay on the device until the end.

python -m examples.train_filter
"""

from __future__ import annotations

import numpy as np

import glconv

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], np.float32)
TARGET = np.stack([SOBEL, SOBEL.T])[:, None]
"""The filter to find, from its inputs and outputs alone: one channel in, two out."""


def train(steps: int = 60, rate: float = 0.2, device: glconv.Device | None = None) -> np.ndarray:
    images = np.random.default_rng(0).standard_normal((4, 1, 32, 32), np.float32)
    x = glconv.tensor(images, device=device)
    wanted = glconv.conv2d(x, TARGET, padding="same")
    weight = glconv.tensor(np.zeros_like(TARGET), device=device)

    for step in range(steps):
        error = glconv.conv2d(x, weight, padding="same") - wanted
        if step % 10 == 0:  # one number is all that is read back
            print(f"step {step:3}: loss {float(glconv.mean(error * error)):.3g}")
        # The gradient is linear in the error, so `add_to` takes the step in the same draw.
        descent = error * (-rate / images.size)
        weight = glconv.conv2d_grad_filter(x, weight.shape, descent, padding="same", add_to=weight)
    return weight.numpy()


if __name__ == "__main__":
    learned = train()
    print(f"\nThe learned filter is within {np.abs(learned - TARGET).max():.1e} of Sobel's:")
    print(learned[:, 0].round(3) + 0)

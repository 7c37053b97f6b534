PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN := $(VENV)/bin
TORCH_VENV ?= .venv-torch

.PHONY: demo blur faces ocr upscale react test test-torch lint runtime bench bench-webgl gl tools browser other-browsers

demo: gl
	$(BIN)/python -m examples.classify

# Each fetches a pretrained model, exports it and serves its page.
blur faces ocr upscale: gl
	command -v npm >/dev/null || scripts/apt-install npm
	$(BIN)/python -m examples.apps $@ --port $(PORT)

react: gl examples/react/node_modules
	$(BIN)/python -m examples.react.export_model
	npm --prefix examples/react run dev -- --port $(PORT)

# webgl2-mobile is left to the long run: two other profiles have its limits and its half floats.
test: gl tools browser other-browsers lint
	$(BIN)/pytest -q -n auto --dist worksteal \
		--gl-profile webgl2,webgl1,webgl2-mobile-f32,webgl1-mobile,webgpu

# PyTorch is a large download, so it has an environment of its own, which `test` never sees.
test-torch: gl tools browser $(TORCH_VENV)/installed
	$(TORCH_VENV)/bin/pytest -q tests/pytorch

lint: $(VENV)/installed js/node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix js run --silent lint

# Rebuilds glconv.js and demo.js in glconv/web, which are committed, from their sources in js/.
runtime: js/node_modules
	npm --prefix js run --silent format
	npm --prefix js run --silent build

bench: gl browser
	command -v npm >/dev/null || scripts/apt-install npm
	$(BIN)/python -m benchmarks.pages

bench-webgl: gl browser
	command -v npm >/dev/null || scripts/apt-install npm
	$(BIN)/python -m benchmarks

gl: $(VENV)/installed
	$(BIN)/python -c 'import glconv; glconv.Device(backend="egl")' 2>/dev/null \
		|| scripts/apt-install libegl1 libgl1 libgl1-mesa-dri

tools:
	scripts/apt-install glslang-tools libosmesa6 xvfb xauth git libvulkan1 mesa-vulkan-drivers

browser: $(VENV)/installed
	command -v chromium >/dev/null || scripts/install-browser $(BIN)

# Firefox, and WebKitGTK with the plugins through which it plays video.
other-browsers:
	command -v firefox >/dev/null || scripts/apt-install firefox-esr
	scripts/apt-install webkit2gtk-driver libgles2 gstreamer1.0-plugins-good gstreamer1.0-gl

$(VENV)/installed: setup.cfg
	$(PYTHON) -c 'import ensurepip' 2>/dev/null || scripts/apt-install python3-venv
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(TORCH_VENV)/installed: setup.cfg
	$(PYTHON) -m venv $(TORCH_VENV)
	$(TORCH_VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile \
		--editable '.[hub,browser,webgpu]' hypothesis pytest
	touch $@

%/node_modules: %/package-lock.json
	command -v npm >/dev/null || scripts/apt-install npm
	npm --prefix $* ci --ignore-scripts
	touch $@

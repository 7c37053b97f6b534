# Copy this to .github/workflows/, and test_webgl.py to tests/. It needs no GPU and no display.
name: WebGL

on: [push, pull_request]

permissions:
  contents: read

jobs:
  webgl:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        profile: [webgl2, webgl2-mobile-f32, webgl1, webgl2-mobile, webgl1-mobile]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install Mesa's software renderer
        run: sudo apt-get update && sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri
      - name: Install glconv
        # Set the repository variable GLCONV_URL to a wheel's URL, or to git+https://...
        env:
          GLCONV_URL: ${{ vars.GLCONV_URL }}
        run: pip install pytest "glconv[onnx] @ ${GLCONV_URL:?set the variable GLCONV_URL}"
      - run: glconv info
      - run: pytest tests/test_webgl.py --gl-profile ${{ matrix.profile }}

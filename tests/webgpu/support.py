def descriptions(model):
    """What each dispatch of the form that ships does."""
    return [step.description for step in model.variant().plan.passes]


def assert_right(model, *inputs):
    __tracebackhide__ = True
    report = model.compare(*inputs)
    assert report.ok, report

import doctest

import chirplab


def assert_examples_run(name):
    public, runner = getattr(chirplab, name), doctest.DocTestRunner()
    for test in doctest.DocTestFinder().find(public, name, globs={name: public}):
        runner.run(test)
    assert runner.tries and not runner.failures

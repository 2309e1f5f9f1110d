from contextlib import nullcontext


def on_progress(step, action, label=None):
    """A progress display that calls `action` once, after `step` advances under `label`."""
    seen = []

    def display(shown, total):
        def advance(steps=1, detail=""):
            if label in (None, shown):
                seen.append(steps)
                if len(seen) == step:
                    action()

        return nullcontext(advance)

    return display

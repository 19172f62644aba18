"""The edits that could fix each kind of finding, simplest first. `ctxtest.fixes` proves them before any is made."""

"""`context-test app`: a view in the browser, with one blueprint a page. All logic is in what the commands use."""

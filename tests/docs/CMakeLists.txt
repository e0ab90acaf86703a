# The docs' quotations, links and examples.

fxbench_add_pytest(test_docs.py)
fxbench_add_pytest(test_examples.py ENVIRONMENT ${compile_commands})

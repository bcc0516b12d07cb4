executable('vm_tests', files('kills_test.cpp'), dependencies: test_support, override_options: test_options)

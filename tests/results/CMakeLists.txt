wg_unit_tests(wg_report)
target_link_options(results_test_failures PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=strndup,--wrap=vasprintf)

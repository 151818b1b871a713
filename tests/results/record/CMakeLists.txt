wg_unit_tests(wg_render)
target_link_options(results_record_test_failures PRIVATE
                    LINKER:--wrap=malloc,--wrap=calloc,--wrap=reallocarray,--wrap=strndup,--wrap=vasprintf)

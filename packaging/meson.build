custom_target(
  'man_page',
  output: 'memstat.1',
  command: [find_program('man-page.sh'), memstat],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

install_data('completion.bash', rename: 'memstat',
             install_dir: get_option('datadir') / 'bash-completion/completions')
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/memstat')
install_subdir('../docs', strip_directory: true, install_dir: get_option('datadir') / 'doc/memstat')

if get_option('old_glibc') != ''
  subdir('portable')
endif
if get_option('musl') != ''
  subdir('musl')
endif

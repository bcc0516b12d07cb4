# The JUnit 5 extension. Without a JDK or JUnit's jars, the rest is built all the same.
junit_jars = []
has_junit = find_program('javac', required: false).found()
foreach name : ['junit-jupiter-api', 'junit-platform-commons', 'apiguardian-api', 'opentest4j']
  junit_jars += get_option('junit_folder') / name + '.jar'
  has_junit = has_junit and import('fs').is_file(junit_jars[-1])
endforeach

make_jar = [find_program('make-jar.sh'), '@OUTPUT@']
javac_flags = get_option('werror') ? ['-Werror'] : []
junit_extension = []
if has_junit
  junit_extension = custom_target(
    'junit_extension',
    input: files('memstat/junit/Memstat.java', 'memstat/junit/NativeMemoryExtension.java',
                 'memstat/junit/NativeMemoryLimit.java'),
    output: 'memstat-junit.jar',
    command: [make_jar, ':'.join(junit_jars), javac_flags, '@INPUT@'],
    install: true,
    install_dir: get_option('datadir') / 'java',
  )
endif
alias_target('junit-jar', memstat, junit_extension)

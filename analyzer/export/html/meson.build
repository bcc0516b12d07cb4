html_page = custom_target(
  input: [
    'page.html',
    'style.css',
    get_option('chart_js_licence'),
    get_option('chart_js'),
    'format.js',
    'elements.js',
    'findings.js',
    'timeline.js',
    'memory.js',
    'flame.js',
    'jvm.js',
    'main.js',
  ],
  output: 'page.cpp',
  command: ['bash', files('bundle.sh'), '@INPUT@'],
  capture: true,
)

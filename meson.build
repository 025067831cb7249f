project(
  'halting',
  'c',
  version: run_command('grep', '^__version__', 'halting/__init__.py', check: true).stdout().split('"')[1],
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'optimization=2', 'c_std=gnu11'],
)

py = import('python').find_installation(pure: false)
checked = get_option('checked')

# The Cython modules. Those that say `true` are compiled a second time, for processors with AVX2.
modules = {
  'halting/_processor': false,
  'halting/analysis/_degrees': false,
  'halting/kernels/_matrices': true,
  'halting/kernels/_refinement': false,
  'halting/kernels/_subgraphs': true,
  'halting/kernels/walks/_plain': true,
  'halting/kernels/walks/_weighted': true,
  'halting/laplacian/_chebyshev': true,
  'halting/models/_nearest': false,
  'halting/svm/_solver': true,
}

cython = [py, '-m', 'cython', '--fast-fail', '-3']
directives = [
  '-Xboundscheck=' + checked.to_string('True', 'False'),
  '-Xinitializedcheck=' + checked.to_string('True', 'False'),
  '-Xwraparound=False,cdivision=True,auto_pickle=False,binding=False',
]
# No fast-math, and no multiply-add but where a loop asks for one: sums keep their written order.
flags = ['-ffp-contract=off', '-fno-math-errno', '-Wno-psabi', '-DHALTING_CHECKED=@0@'.format(checked.to_int())]
# For modules that leave their loops to the compiler's vectoriser. Neither flag changes a value.
vectorised = {'halting/svm/_solver': ['-O3', '-fno-trapping-math']}
builds = {'': []}
if host_machine.cpu_family() == 'x86_64'
  builds += {'_avx2': ['-mavx2', '-mfma']}
endif

# Cython's own code for arrays, compiled once for all modules.
py.extension_module(
  '_cython',
  custom_target(output: '_cython.c', command: [cython, '--generate-shared=@OUTPUT@']),
  c_args: '-O1',
  subdir: 'halting',
  install: true,
)

foreach path, wide : modules
  name = import('fs').name(path)
  source = custom_target(
    input: path + '.pyx',
    output: name + '.c',
    depfile: name + '.c.dep',
    command: [cython, directives, '--shared=halting._cython', '-M', '-I@SOURCE_ROOT@', '@INPUT@', '-o@OUTPUT@'],
  )
  foreach suffix : wide ? builds.keys() : ['']
    py.extension_module(
      name + suffix,
      source,
      c_args: [flags, vectorised.get(path, []), builds[suffix], '-DPyInit_@0@=PyInit_@0@@1@'.format(name, suffix)],
      include_directories: 'halting',
      subdir: import('fs').parent(path),
      install: true,
    )
  endforeach
endforeach

caches = run_command(
  py, '-c',
  'import pathlib; print(*(p.parent.relative_to("halting") / "__pycache__" for p in pathlib.Path("halting").rglob("__init__.py")))',
  check: true,
).stdout().split()
install_subdir('halting', install_dir: py.get_install_dir(), exclude_directories: caches)
install_subdir('configs', install_dir: py.get_install_dir() / 'halting')

meson.add_dist_script(py, '-c', 'import os, shutil; shutil.rmtree(os.environ["MESON_DIST_ROOT"] + "/results")')

#!/bin/bash
# install.sh SOURCE_DIR: a tree that was installed with --destdir and then moved works, and says
# nothing where there is no GPU.
set -euo pipefail

source_dir=$1
work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
tree="$work/moved tree"
found() { find "$tree" -path "*/$1" | grep .; }

meson install -C "$CRULLER_BUILD_DIR" --no-rebuild --quiet --destdir "$work/staged"
mv -- "$work/staged" "$tree"
cruller=$(found bin/cruller)
library=$(found libcl.so)
registered=$(cat -- "$(found cruller.icd)")
[[ $tree$registered == "$library" ]]

export OCL_ICD_VENDORS=$work/moved.icd XDG_CACHE_HOME=$work/cache
printf '%s\n' "$library" >"$OCL_ICD_VENDORS"
cd "$work"
examples=$CRULLER_BUILD_DIR/examples
"$examples/make-picture" in.png

echo "The CPU and the simulated GPU each build and run kernels, and print nothing of their own."
CRULLER_DEVICES=cpu "$examples/resize-sharpen" in.png cpu.png 2>errors
CRULLER_DEVICES=gpu "$cruller" sim --gpu skl -- "$examples/resize-sharpen" in.png gpu.png 2>>errors
"$examples/compare-pictures" cpu.png gpu.png
clinfo >clinfo.txt 2>>errors
"$cruller" sim --gpu skl -- clinfo >>clinfo.txt 2>>errors
diff /dev/null errors
[[ $(grep --count '^Number of devices  *1$' clinfo.txt) == 2 ]]
grep --ignore-case --extended-regexp '<.*(error|size mismatch).*>' clinfo.txt && exit 1

echo "The tool compiles and lists a kernel for each kind of device."
echo 'kernel void fill(global int *p) { p[get_global_id(0)] = VALUE; }' >fill.cl
for device in "--gpu=skl" "--cpu=avx2"; do
    "$cruller" compile "$device" --options '-D VALUE=7' fill.cl
    "$cruller" disasm fill.bin >listing
    grep '^// kernel fill' listing
done

echo "C programs build against the installed headers and libraries."
prefix=$(dirname -- "$(dirname -- "$cruller")")
ln -s -- "$prefix" prefix
PKG_CONFIG_PATH=$(dirname -- "$(found cruller.pc)")
export PKG_CONFIG_PATH
for pair in cruller:core cruller-compiler:compiler; do
    read -ra flags < <(pkg-config --define-variable=prefix="$work/prefix" --cflags --libs "${pair%:*}")
    cc -o program "$source_dir/utests/c/${pair#*:}.c" "${flags[@]}"
    ./program
done

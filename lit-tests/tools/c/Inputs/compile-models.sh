# Compiles each function of models.mlir to a file of its name here. It takes the extension, and then the command.
set -eu
extension="$1" models="$(dirname "$0")/models.mlir"
shift
for entry in divide dense tally endless; do
    "$@" "$models" --entry "$entry" -o "$entry.$extension"
done
"$@" "$models" --entry loss --grad 0 -o "loss.$extension"

#!/usr/bin/env bash
# Locates the Mott transition of the square lattice by each method, using only the bhnqs command.
set -u

out=runs/transition
sizes=6,8,10,12,14
U=15,16,16.5,17,17.5,18,19
classic_sizes=6,8,10
classic_U=17,17.5,18,18.5,19,20,21
window=7
effort=1
target_error=2e-4
projection_error=1.5e-4
seed=1

print_usage() {
    cat <<END
Usage: $0 [OPTION VALUE]...

Scans U across the transition with conv, projects those states, scans with J-MB and with B at
alpha = 8, and reports U_c for each. Stop it with Ctrl-C; repeat the command to resume.

  --out DIR             the output directory                 [$out]
  --sizes LIST          sides of the lattices for conv       [$sizes]
  --U LIST              couplings for conv                   [$U]
  --classic-sizes LIST  sides for J-MB and B                 [$classic_sizes]
  --classic-U LIST      couplings for J-MB and B             [$classic_U]
  --window N            the width of conv's filters          [$window]
  --effort X            compute budget factor for conv and B [$effort]
  --target-error X      error of variational energy per site [$target_error]
  --projection-error X  error of projected energy per site   [$projection_error]
  --seed N              the seed of every run                [$seed]
END
}

while (($#)); do
    case $1 in
    -h | --help) print_usage; exit 0 ;;
    --out | --sizes | --U | --classic-sizes | --classic-U | --window | --effort | \
        --target-error | --projection-error | --seed)
        (($# > 1)) || { echo "Error: $1 needs a value." >&2; exit 2; }
        name=${1#--}
        printf -v "${name//-/_}" %s "$2"
        shift 2 ;;
    *) echo "Error: $1 is not an option; see --help." >&2; exit 2 ;;
    esac
done

format_shapes() { sed -E 's/[0-9]+/&x&/g' <<<"$1"; }

# Status 1 means that some points failed, so the script continues. A signal is forwarded, so that
# bhnqs writes its checkpoint before the script exits.
status=0
run_bhnqs() {
    bhnqs "$@" &
    local child=$!
    trap 'kill -TERM $child; wait $child; exit 130' INT TERM USR1
    wait $child
    local child_status=$?
    trap - INT TERM USR1
    ((child_status <= 1)) || exit $child_status
    ((child_status == 0)) || status=1
}

common=(--n-max 4 --seed "$seed" --target-error "$target_error")
classic=(--shape "$(format_shapes "$classic_sizes")" --U "$classic_U")

run_bhnqs scan --ansatz conv --shape "$(format_shapes "$sizes")" --U "$U" --window "$window" \
    --effort "$effort" "${common[@]}" --out "$out/conv"
run_bhnqs project "$out/conv" --seed "$seed" --target-error "$projection_error"
run_bhnqs scan --ansatz jmb "${classic[@]}" "${common[@]}" --out "$out/jmb"
# An RBM converges slowly, so a warm start would bias it towards the previous U.
run_bhnqs scan --ansatz B --alpha 8 --no-warm-start "${classic[@]}" --effort "$effort" \
    "${common[@]}" --out "$out/B"
run_bhnqs plot "$out/conv" "$out/jmb" "$out/B" --out "$out/figures"
exit $status

# Writes the files of Julia. Run it in this directory.
using DelimitedFiles
bonds = [(1, 3, 0.5), (2, 3, 1.0), (3, 4, 2.0), (1, 4, 1.5), (1, 2, 0.25)]
writedlm("weighted/julia-writedlm.txt", bonds)
writedlm("unweighted/julia-writedlm.txt", [bond[1:2] for bond in bonds])
open(file -> foreach(bond -> println(file, bond), bonds), "weighted/julia-println.txt", "w")
writedlm("potential/julia-writedlm.txt", [1.5 -2 0; 3 4e-7 5])
open(file -> println(file, [1.5, -2, 0, 3, 4e-7, 5]), "potential/julia-println.txt", "w")

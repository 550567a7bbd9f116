# Writes the files of R. Run it in this directory.
bonds <- data.frame(from = c(1, 2, 3, 1, 1), to = c(3, 3, 4, 4, 2), weight = c(0.5, 1, 2, 1.5, 0.25))
for (width in 2:3) {
  directory <- if (width == 3) "weighted" else "unweighted"
  frame <- bonds[, 1:width]
  write.csv(frame, file.path(directory, "r-csv.csv"))
  write.table(frame, file.path(directory, "r-table.txt"))
  write.csv(unname(as.matrix(frame)), file.path(directory, "r-matrix-csv.csv"))
  write.table(unname(as.matrix(frame)), file.path(directory, "r-matrix-table.txt"))
}
write.csv2(bonds, "ambiguous/r-csv2.csv")

values <- c(1.5, -2, 0, 3, 4e-7, 5)
write.csv(values, "potential/r-vector-csv.csv")
write.table(values, "potential/r-vector-table.txt")
write.csv(matrix(values, 2, byrow = TRUE), "potential/r-matrix-csv.csv")
write.table(matrix(values, 2, byrow = TRUE), "potential/r-matrix-table.txt")
write.csv(data.frame(site = 1:6, value = values), "potential/r-named.csv")
write(values, "potential/r-write.txt")

"""The parser: treebanks, a teacher, distillation, export and evaluation."""

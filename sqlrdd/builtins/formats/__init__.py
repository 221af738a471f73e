"""JSON and CSV text, for the SQL functions and the file formats alike. Everything here works on whole vectors."""

"""Files wherever they are: on this machine, on S3, or on a file system of Arrow's."""

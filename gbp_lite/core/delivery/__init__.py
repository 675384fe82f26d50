"""Takes committed changes to the postcommit hooks: in order, and without loss."""

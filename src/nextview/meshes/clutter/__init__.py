"""The search for meshes before a busy backdrop, where the match comes before the mask."""

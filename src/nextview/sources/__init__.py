"""Tables, folders, videos and meshes, turned into objects to enroll."""

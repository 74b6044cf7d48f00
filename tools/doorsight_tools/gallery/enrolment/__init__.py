"""From a folder of photographs and videos to the faces that a gallery is trained on."""

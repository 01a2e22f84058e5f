"""The handlers of Arm NN's layers, by family. They read a descriptor's fields by slot."""

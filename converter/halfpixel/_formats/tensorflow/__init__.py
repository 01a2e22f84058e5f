"""TensorFlow and Keras models. Each is loaded as one frozen function."""

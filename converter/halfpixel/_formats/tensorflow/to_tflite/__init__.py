"""TensorFlow and Keras models as .tflite files."""

"""The ops whose conversion the tests compare with live TensorFlow. A report names any other."""

from halfpixel._dialects.tensorflow.nodes import OPS as IMAGE_OPS

# Each has a case in tests/formats/tensorflow/op_cases/, and is listed in docs/tensorflow.md.
_NAMES = """
Abs Acos Acosh Add AddN AddV2 Asin Asinh Atan Atan2 Atanh Bitcast BitwiseAnd BitwiseOr BitwiseXor Cast Ceil
CheckNumerics ClipByValue Const Cos Cosh Div DivNoNan Elu EnsureShape Equal Erf Erfc Exp Floor FloorDiv
FloorMod Greater GreaterEqual Identity Invert IsFinite IsInf IsNan LeakyRelu LeftShift Less LessEqual Log
LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg NotEqual OnesLike Placeholder Pow RealDiv Reciprocal
Relu Relu6 RightShift Rint Round Rsqrt Select SelectV2 Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt
Square SquaredDifference StopGradient Sub Tan Tanh TruncateDiv ZerosLike

All Any ArgMax ArgMin Cumprod Cumsum LogSoftmax Max Mean Min Prod Softmax SoftmaxCrossEntropyWithLogits
SparseSoftmaxCrossEntropyWithLogits Sum TopKV2

BatchToSpaceND BroadcastTo Concat ConcatV2 DepthToSpace ExpandDims Fill MirrorPad Pack Pad PadV2 Range Rank
Reshape ReverseSequence ReverseV2 Roll Shape Size Slice SpaceToBatchND SpaceToDepth Split SplitV Squeeze
StridedSlice Tile Transpose Unpack

Bincount DenseBincount DynamicPartition DynamicStitch Gather GatherNd GatherV2 InvertPermutation OneHot
ParallelDynamicStitch ScatterNd SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum SparseSegmentMean
SparseSegmentMeanWithNumSegments SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments SparseSegmentSum
SparseSegmentSumWithNumSegments SparseToDense TensorScatterAdd TensorScatterMax TensorScatterMin
TensorScatterSub TensorScatterUpdate Unique UniqueWithCounts UnsortedSegmentMax UnsortedSegmentMin
UnsortedSegmentProd UnsortedSegmentSum Where

BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum MatMul MatrixBandPart MatrixDeterminant MatrixDiag
MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 MatrixDiagV2 MatrixDiagV3 MatrixSetDiag MatrixSetDiagV3

AvgPool AvgPool3D BiasAdd BiasAddV1 Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2
DepthwiseConv2dNative ExtractImagePatches FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 LRN MaxPool
MaxPool3D MaxPoolV2 MaxPoolWithArgmax

FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel QuantizeAndDequantizeV2
QuantizeAndDequantizeV3 QuantizeAndDequantizeV4

AdjustContrastv2 AdjustHue AdjustSaturation CombinedNonMaxSuppression HSVToRGB NonMaxSuppressionV2
NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5 RGBToHSV

AsString CTCGreedyDecoder ComplexAbs LSTMBlockCell PlaceholderWithDefault RFFT RFFT2D RaggedGather
RaggedRange RaggedTensorToSparse SparseFillEmptyRows SparseReshape StringToNumber

Enter Exit If LoopCond Merge NextIteration StatelessIf StatelessWhile Switch TensorArrayGatherV3
TensorArrayReadV3 TensorArrayScatterV3 TensorArraySizeV3 TensorArrayV3 TensorArrayWriteV3
TensorListFromTensor TensorListGetItem TensorListReserve TensorListSetItem TensorListStack While
"""
ORDINARY_OPS = frozenset(_NAMES.split())
# The ops that resize, crop or read a file have tests of their own.
CHECKED_OPS = ORDINARY_OPS | {*IMAGE_OPS, "ExtractJpegShape", "Substr"}

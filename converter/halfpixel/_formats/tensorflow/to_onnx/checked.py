"""The ops whose conversion the tests compare with live TensorFlow. A report names any other."""

from halfpixel._dialects.tensorflow.nodes import OPS as IMAGE_OPS

# Each has a case in tests/formats/tensorflow/op_cases/.
FAMILIES = {
    "Elementwise": """
        Abs Acos Acosh Add AddN AddV2 Asin Asinh Atan Atan2 Atanh Bitcast BitwiseAnd BitwiseOr BitwiseXor
        Bucketize Cast Ceil CheckNumerics ClipByValue Const Cos Cosh Div DivNoNan Elu EnsureShape Equal Erf
        Erfc Exp Floor FloorDiv FloorMod Greater GreaterEqual Identity IdentityN Invert IsFinite IsInf IsNan
        LeakyRelu LeftShift Less LessEqual Log LogicalAnd LogicalNot LogicalOr Maximum Minimum Mul Neg
        NotEqual OnesLike Placeholder Pow RealDiv Reciprocal Relu Relu6 RightShift Rint Round Rsqrt Select
        SelectV2 Selu Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Square SquaredDifference StopGradient Sub
        Tan Tanh TruncateDiv ZerosLike
    """,
    "Along axes": """
        All Any ArgMax ArgMin Cumprod Cumsum LogSoftmax Max Mean Min Prod Softmax
        SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits Sum TopKV2
    """,
    "Shapes": """
        BatchToSpaceND BroadcastTo Concat ConcatV2 DepthToSpace ExpandDims Fill MirrorPad Pack Pad PadV2 Range
        Rank Reshape ReverseSequence ReverseV2 Roll Shape ShapeN Size Slice SpaceToBatchND SpaceToDepth Split
        SplitV Squeeze StridedSlice Tile Transpose Unpack
    """,
    "Indices": """
        Bincount DenseBincount DynamicPartition DynamicStitch Gather GatherNd GatherV2 InvertPermutation
        OneHot ParallelDynamicStitch ScatterNd SegmentMax SegmentMean SegmentMin SegmentProd SegmentSum
        SparseSegmentMean SparseSegmentMeanWithNumSegments SparseSegmentSqrtN
        SparseSegmentSqrtNWithNumSegments SparseSegmentSum SparseSegmentSumWithNumSegments SparseToDense
        TensorScatterAdd TensorScatterMax TensorScatterMin TensorScatterSub TensorScatterUpdate Unique
        UniqueWithCounts UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum Where
    """,
    "Matrices": """
        BatchMatMul BatchMatMulV2 BatchMatMulV3 Einsum MatMul MatrixBandPart MatrixDeterminant MatrixDiag
        MatrixDiagPart MatrixDiagPartV2 MatrixDiagPartV3 MatrixDiagV2 MatrixDiagV3 MatrixInverse MatrixSetDiag
        MatrixSetDiagV3 MatrixSolve
    """,
    "Layers": """
        AvgPool AvgPool3D BiasAdd BiasAddV1 Conv2D Conv2DBackpropInput Conv3D Conv3DBackpropInputV2
        DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput Dilation2D ExtractImagePatches
        ExtractVolumePatches FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3 LRN MaxPool MaxPool3D MaxPoolV2
        MaxPoolWithArgmax
    """,
    "Quantization": """
        FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
        QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4
    """,
    "Colours and boxes": """
        AdjustContrastv2 AdjustHue AdjustSaturation CombinedNonMaxSuppression DrawBoundingBoxes
        DrawBoundingBoxesV2 HSVToRGB NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3
        NonMaxSuppressionV4 NonMaxSuppressionV5 NonMaxSuppressionWithOverlaps RGBToHSV
    """,
    "Ragged, sparse, spectra and text": """
        AsString CTCGreedyDecoder ComplexAbs LSTMBlockCell PlaceholderWithDefault RFFT RFFT2D RaggedGather
        RaggedRange RaggedTensorToSparse RaggedTensorToTensor SparseFillEmptyRows SparseReshape StringToNumber
    """,
    "Control flow": """
        Enter Exit If LoopCond Merge NextIteration StatelessIf StatelessWhile Switch While
    """,
    "Lists": """
        EmptyTensorList TensorArrayGatherV3 TensorArrayReadV3 TensorArrayScatterV3
        TensorArrayV3 TensorArrayWriteV3 TensorListConcatV2 TensorListFromTensor TensorListGather
        TensorListGetItem TensorListLength TensorListPopBack TensorListPushBack TensorListReserve
        TensorListResize TensorListScatter TensorListScatterIntoExistingList TensorListScatterV2
        TensorListSetItem TensorListSplit TensorListStack
    """,
}
ORDINARY_OPS = frozenset(" ".join(FAMILIES.values()).split())
# The ops that resize, crop or read a file have tests of their own.
CHECKED_OPS = ORDINARY_OPS | {*IMAGE_OPS, "ExtractJpegShape", "Substr", "DecodeBase64", "DecodeRaw"}
CHECKED_OPS |= {"ParseExample", "ParseExampleV2", "ParseSingleExample"}
